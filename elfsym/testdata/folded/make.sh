#!/bin/bash
# Rebuilds the fixtures. Needs Debian's g++, clang-22 and lld-22.
set -e
cd "$(dirname "$0")"
common="-O2 -nostdlib -shared -fPIC -fno-exceptions -fno-asynchronous-unwind-tables -ffunction-sections
	-ffile-prefix-map=$PWD=/src -Wl,-z,max-page-size=256,-z,common-page-size=256,-z,norelro tax.c box.c shop.cc"
gcc $common -g -gno-record-gcc-switches -o gcc-bfd.so
gcc $common -g -gno-record-gcc-switches -fno-ipa-icf -fuse-ld=gold -Wl,--icf=all -o gcc-gold.so
clang-22 $common -g -fuse-ld=lld -Wl,--icf=all -o clang-lld.so
clang-22 $common -gline-tables-only -fuse-ld=lld -Wl,--icf=all -o clang-lld-lines.so
chmod -x ./*.so
