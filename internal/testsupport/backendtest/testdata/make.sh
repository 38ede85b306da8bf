#!/bin/sh
# Rebuilds the fixtures. Needs x86-64 gcc, binutils, elfutils, lld and dwz.
set -eu
cd "$(dirname "$0")"
id=0x$(printf 'the BUILD0000 of lib' | od -An -tx1 | tr -d ' \n')
build() {
	out=$1
	shift
	gcc -O1 -g -shared -fPIC -nostdlib -ffile-prefix-map="$PWD"=/src -Wl,--build-id="$id",-z,norelro -o "$out" lib.c "$@"
}
split() {
	objcopy --only-keep-debug "$1" "$2.debug"
	objcopy --strip-all --add-gnu-debuglink="$2.debug" "$1" "$2.stripped"
}

build lib.full
split lib.full lib
eu-strip -f lib.eu-debug -o tmp lib.full

# lld's offsets differ from its addresses.
build tmp -fuse-ld=lld -B"$(dirname "$(readlink -f "$(command -v ld.lld-22 || command -v ld.lld)")")"
split tmp lld

# Code placed by hand, whose offset a debug file does not show.
build tmp -Wl,--section-start=.text=0x40000
objcopy --only-keep-debug tmp placed.debug

build tmp -Wl,--build-id=none
split tmp noid

# dwz moves the inlined function's name to a supplement, in either convention.
for form in gnu dwarf5; do
	cp lib.full "$form.dwz"
	cp lib.full tmp
	dwz $([ $form = gnu ] || echo --dwarf-5) -m "$form.supplement" -M "../dwz/$form.supplement" "$form.dwz" tmp
done

rm tmp
chmod 644 lib.* lld.* noid.* placed.* gnu.* dwarf5.*
