#!/bin/sh
# Rebuilds the sets of snapshots in this folder. Needs Debian's qemu-user,
# gcc-arm-linux-gnueabihf, clang-22 and lld-22.
set -eu
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/steptrace" ../../../internal/testsupport/steptrace

gcc="arm-linux-gnueabihf-gcc -fno-ipa-icf -fno-ipa-cp -fno-ipa-sra -fno-ipa-ra"
clang="clang-22 --target=arm-linux-gnueabihf -march=armv7-a -fuse-ld=lld -Wa,--no-warn"

make_set() {
	name=$1
	shift
	"$@" -ffreestanding -nostdlib -static -fno-pic -fno-stack-protector -ffile-prefix-map="$PWD"=. \
		-Wl,--build-id=none,-z,max-page-size=4096 -o "$work/prog" shapes.c runtime.c start.S jit.S
	arm-linux-gnueabihf-objcopy -R .comment -R .debug_info -R .debug_abbrev -R '.debug_l*' -R .debug_aranges \
		-R .debug_rnglists -R '.debug_str*' -R .debug_addr --strip-symbol='*.o' -w "$work/prog"
	(sets=$PWD && cd "$work" && ./steptrace -interrupt sig_ "$sets/$name" ./prog)
}

make_set gcc-thumb $gcc -O2 -mthumb -funwind-tables
make_set gcc-arm-Os $gcc -Os -marm -funwind-tables
make_set gcc-thumb-O0-bare $gcc -O0 -mthumb
make_set gcc-arm-apcs $gcc -O2 -marm -mapcs-frame -fno-omit-frame-pointer -funwind-tables
make_set clang-thumb-cfi $clang -O2 -mthumb -g -fno-unwind-tables
make_set clang-arm $clang -O2 -marm -fno-omit-frame-pointer -funwind-tables
make_set clang-arm-O0 $clang -O0 -marm -funwind-tables
