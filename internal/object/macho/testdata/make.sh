#!/bin/sh
# Needs clang, lld and llvm, and no macOS SDK. The .txt files have what the
# linker's map says of each function and stub: address, size and symbol.
set -e
cd "$(dirname "$0")"
here=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp shop.cc "$work"
cd "$work"
export ZERO_AR_DATE=1
# build NAME ARCH FLAGS...
build() {
	name=$1 arch=$2
	shift 2
	clang-22 -target "$arch-apple-macos13" -O1 -gdwarf-5 -fno-exceptions -ffile-prefix-map="$work"=/src -c shop.cc -o "$name.o"
	ld64.lld-22 -arch "$arch" -platform_version macos 13.0 13.0 -undefined dynamic_lookup -no_adhoc_codesign \
		-oso_prefix "$work/" -map "$name.map" "$@" "$name.o" -o "$name"
	awk '$5 ~ /^_/ && $2 !~ /^0x0*[08]$/ && $5 != "_steps" {print $1, $2, $5}' "$name.map" >"$name.txt"
}
build arm64 arm64 -fixup_chains
build amd64 x86_64 -no_fixup_chains
build libshop.dylib arm64 -dylib -no_function_starts
llvm-lipo-22 -create arm64 amd64 -output universal
dsymutil-22 arm64
dsymutil-22 amd64
dwarf=Contents/Resources/DWARF
mkdir -p "$here/shop.dSYM/$dwarf"
llvm-lipo-22 -create arm64.dSYM/$dwarf/arm64 amd64.dSYM/$dwarf/amd64 -output "$here/shop.dSYM/$dwarf/shop"
# shop is stripped, and has its universal dSYM beside it.
llvm-strip-22 -S -x arm64 -o shop
llvm-strip-22 -S -x libshop.dylib
cp universal shop libshop.dylib arm64.txt amd64.txt "$here"
find "$here" -type f ! -name make.sh -exec chmod 644 {} +
