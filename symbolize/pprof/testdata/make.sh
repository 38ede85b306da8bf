#!/bin/sh
# Builds lib.so, whose code lies at another address than its file offset.
set -eu
cd "$(dirname "$0")"
gcc -O2 -g -fPIC -shared -nostdlib -fno-semantic-interposition -ffile-prefix-map="$PWD"=. \
	-Wl,--build-id,-z,separate-code,-Ttext-segment=0x20000 -o lib.so lib.c
