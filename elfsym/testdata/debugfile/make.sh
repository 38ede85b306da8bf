#!/bin/sh
# Needs GCC, binutils and xz.
set -e
cd "$(dirname "$0")"
cc="gcc -O1 -g -fPIC -shared -nostdlib -fno-ident -ffile-prefix-map=$PWD=. -Wl,-z,max-page-size=16,-z,common-page-size=16,-z,noseparate-code,-z,norelro lib.c"
# split NAME FLAGS...: a stripped NAME.so that links to NAME.debug.
split() {
	name=$1
	shift
	$cc "$@" -o "$name.so"
	objcopy --only-keep-debug "$name.so" "$name.debug"
	objcopy --strip-all --add-gnu-debuglink="$name.debug" "$name.so"
}
split id -DBUILD=3 -Wl,--build-id
split other -DBUILD=5 -Wl,--build-id
split crc -DBUILD=3 -Wl,--build-id=none

# MiniDebugInfo, as Fedora makes it; Android's has many small blocks.
objcopy -S --keep-symbol=hidden id.debug mini
for kind in mini mini-blocks; do
	[ $kind = mini ] && xz <mini >mini.xz || xz --block-size=256 -T2 --check=crc32 <mini >mini.xz
	objcopy -R .gnu_debuglink --add-section .gnu_debugdata=mini.xz id.so $kind.so
done
rm mini mini.xz
chmod -x ./*.so ./*.debug
