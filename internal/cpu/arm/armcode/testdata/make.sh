#!/bin/sh
# Rebuilds the fixture. Needs Debian's binutils-arm-linux-gnueabihf.
set -eu
cd "$(dirname "$0")"
arm-linux-gnueabihf-as -mno-warn-deprecated -o cases.o cases.s
arm-linux-gnueabihf-ld -n -s -Ttext=0x1000 -o cases cases.o
chmod -x cases
rm cases.o
