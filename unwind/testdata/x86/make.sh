#!/bin/sh
# Rebuilds the sets of snapshots and the libraries in this folder. Needs Debian's
# qemu-user, gcc-i686-linux-gnu, clang-22 and lld-22.
set -eu
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/steptrace" ../../../internal/testsupport/steptrace

gcc="i686-linux-gnu-gcc -fno-ipa-icf -fno-ipa-cp -fno-ipa-sra"
clang="clang-22 --target=i686-linux-gnu -fuse-ld=lld"
small="-nostdlib -Wl,--build-id=none,-z,max-page-size=4096,-z,noseparate-code"

make_set() {
	name=$1
	shift
	"$@" -ffreestanding -static -fno-stack-protector $small -o "$work/prog" ../arm32/shapes.c runtime.c start.S
	llvm-objcopy-22 -R .comment --strip-symbol='*.o' -w "$work/prog"
	(sets=$PWD && cd "$work" && ./steptrace -interrupt sig_ "$sets/$name" ./prog)
}

make_set 386-gcc $gcc -O2 -fpie -fasynchronous-unwind-tables -Wl,--eh-frame-hdr
make_set 386-clang $clang -Os -fpie -fasynchronous-unwind-tables
make_set 386-gcc-bare $gcc -O2 -fno-pie -fno-asynchronous-unwind-tables

library="-O2 -shared -fPIC -s -z lazy $small ../cpu64/stubs.c"
$gcc $library -o stubs-ld.so
$clang $library -o stubs-lld.so
chmod -x ./*.so
