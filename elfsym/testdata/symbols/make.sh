#!/bin/sh
# Needs clang, lld and llvm.
set -e
cd "$(dirname "$0")"
link="clang-22 -shared -nostdlib -fuse-ld=lld -Wl,--build-id,-z,max-page-size=16,-z,norelro"
for target in x86_64 i386 aarch64 aarch64_be powerpc riscv64; do
	$link --target=$target-linux-gnu -Wl,--version-script=shapes.ver shapes.S -o $target.so
done
$link --target=armv7-linux-gnueabihf thumb.s -o thumb.so
$link --target=x86_64-linux-gnu haskell.s -o haskell.so
llvm-objcopy-22 --strip-all x86_64.so stripped.so
llvm-objcopy-22 --strip-sections x86_64.so no-sections.so
$link --target=x86_64-linux-gnu -Wl,--version-script=shapes.ver,--hash-style=sysv shapes.S -o no-sections-sysv.so
llvm-objcopy-22 --strip-sections no-sections-sysv.so
llvm-objcopy-22 --only-keep-debug x86_64.so only.debug
clang-22 --target=x86_64-linux-gnu -c haskell.s -o object.o
chmod -x ./*.so ./*.debug
