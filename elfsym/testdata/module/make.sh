#!/bin/bash
# Rebuilds the fixtures: relocatable files in the shape of Linux kernel modules.
# Needs Debian's gcc, clang-22, lld-22 and llvm-22.
set -e
cd "$(dirname "$0")"
flags="-O1 -g -fno-pic -fno-inline -fno-asynchronous-unwind-tables -ffile-prefix-map=$PWD=/src -c demo.c -o demo.o"
gcc $flags -mcmodel=kernel -gno-record-gcc-switches
ld -r --build-id demo.o -o amd64.ko
for target in i386 armv7a aarch64 riscv64 powerpc64 s390x loongarch64; do
	clang-22 $flags --target=$target-linux-gnu
	ld.lld-22 -r --build-id demo.o -o $target.ko
done
rm demo.o

objcopy --only-keep-debug --compress-debug-sections amd64.ko amd64.debug
objcopy --strip-debug amd64.ko stripped.ko
xz -kf --check=crc32 --lzma2=dict=1MiB amd64.ko
zstd -qf amd64.ko
gzip -nkf amd64.ko
