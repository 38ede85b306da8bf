#!/bin/sh
# Makes sets too large to check in, in about ten minutes:
#
#	large.sh FOLDER [SOURCE... -- ARG...]
#	go test ./unwind -run ARMSets -v -arm-sets 'FOLDER/*'
#
# The program is tour.cc, or any other given by its C sources and arguments.
# Needs what make.sh needs, and g++-arm-linux-gnueabihf.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
out=$1
shift
gcc=arm-linux-gnueabihf-g++ clang=clang++-22 program=tour sources=$here/tour.cc
if [ $# -gt 0 ]; then
	gcc=arm-linux-gnueabihf-gcc clang=clang-22 program=$(basename "$1" .c) sources=
	while [ $# -gt 0 ] && [ "$1" != -- ]; do
		sources="$sources $1"
		shift
	done
	[ $# -eq 0 ] || shift
fi
clang="$clang --target=arm-linux-gnueabihf -march=armv7-a -fuse-ld=lld"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
(cd "$here" && go build -o "$work/steptrace" ../../../internal/testsupport/steptrace)
export QEMU_LD_PREFIX=/usr/arm-linux-gnueabihf

while read -r name compile; do
	$compile -w -o "$work/prog" $sources -lm
	"$work/steptrace" -steps "${STEPS:-250000}" "$out/$program-$name" "$work/prog" "$@" </dev/null
done <<END
gcc-thumb-Os $gcc -Os -mthumb -funwind-tables -static
clang-thumb-Oz $clang -Oz -mthumb -funwind-tables -static
gcc-thumb-O0 $gcc -O0 -mthumb -funwind-tables -static
gcc-arm-O3-neon $gcc -O3 -marm -mfpu=neon -funwind-tables -static
clang-arm-O2-cfi $clang -O2 -marm -g -static
gcc-thumb-O2-dynamic $gcc -O2 -mthumb -fstack-protector-strong -fstack-clash-protection
clang-thumb-O0 $clang -O0 -mthumb -funwind-tables -static
clang-thumb-O3-dynamic $clang -O3 -mthumb -fno-omit-frame-pointer -fno-unwind-tables
END
