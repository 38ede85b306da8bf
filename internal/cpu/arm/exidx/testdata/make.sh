#!/bin/sh
# Rebuilds the fixtures. Needs Debian's binutils-arm-linux-gnueabihf.
set -eu
cd "$(dirname "$0")"
for order in EL EB; do
	arm-linux-gnueabihf-as -$order -o entries.o entries.s
	arm-linux-gnueabihf-ld -$order -n -s -Ttext=0x1000 -o entries-$order entries.o
	chmod -x entries-$order
done
rm entries.o
