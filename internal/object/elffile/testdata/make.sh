#!/bin/sh
# Rebuilds the fixtures: one for each word size and byte order, and each way of
# compressing. Needs clang-22, lld-22, llvm-22 and binutils.
set -eu
cd "$(dirname "$0")"
build() {
	clang-22 --target="$2" -fuse-ld=lld -Os -g -fPIC -shared -nostdlib -ffile-prefix-map="$PWD"=. small.c -o "$1" \
		-Wl,--build-id=0x0123456789abcdef,-z,max-page-size=16,--compress-debug-sections="$3"
}
build 32le-zstd arm-linux-gnueabihf zstd
build 32be-zlib powerpc-linux-gnu zlib
build 64be-plain aarch64_be-linux-gnu none
build 64le-zdebug x86_64-linux-gnu none
objcopy --compress-debug-sections=zlib-gnu --add-gnu-debuglink=small.c 64le-zdebug
chmod -x 32* 64*
