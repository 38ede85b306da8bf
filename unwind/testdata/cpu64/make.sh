#!/bin/sh
# Rebuilds the sets of snapshots and the libraries in this folder. Needs Debian's
# qemu-user, gcc, gcc-aarch64-linux-gnu, clang-22 and lld-22, on x86-64.
# ONLY, a regular expression, picks among the sets.
set -eu
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/steptrace" ../../../internal/testsupport/steptrace

plain="-fno-ipa-icf -fno-ipa-cp -fno-ipa-sra"
clang64="clang-22 --target=aarch64-linux-gnu -fuse-ld=lld"
small="-nostdlib -Wl,--build-id=none,-z,max-page-size=4096,-z,noseparate-code"

make_set() {
	name=$1
	shift
	echo "$name" | grep -Eq "${ONLY:-.}" || return 0
	"$@" -ffreestanding -static -fno-pic -fno-stack-protector -ffile-prefix-map="$PWD"=. $small \
		-o "$work/prog" ../arm32/shapes.c runtime.c "${name%%-*}.S"
	llvm-objcopy-22 -R .comment -R .debug_info -R .debug_abbrev -R '.debug_l*' -R .debug_aranges \
		-R .debug_rnglists -R '.debug_str*' -R .debug_addr --strip-symbol='*.o' -w "$work/prog"
	(sets=$PWD && cd "$work" && ./steptrace -interrupt sig_ "$sets/$name" ./prog)
}

make_set amd64-gcc gcc $plain -O2 -fasynchronous-unwind-tables -Wl,--eh-frame-hdr
make_set amd64-gcc-O0 gcc $plain -O0 -fasynchronous-unwind-tables
make_set amd64-clang-debugframe clang-22 -fuse-ld=lld -Os -g -gdwarf64 -fno-asynchronous-unwind-tables -fno-unwind-tables
make_set amd64-gcc-bare gcc $plain -O2 -fno-asynchronous-unwind-tables
make_set arm64-gcc-Os aarch64-linux-gnu-gcc $plain -Os -fasynchronous-unwind-tables
make_set arm64-clang-pac $clang64 -O2 -fasynchronous-unwind-tables -mbranch-protection=pac-ret+b-key
make_set arm64-gcc-bare aarch64-linux-gnu-gcc $plain -O2 -fno-asynchronous-unwind-tables -fno-unwind-tables
make_set amd64-gcc-Oz gcc $plain -Oz -fasynchronous-unwind-tables
make_set arm64-clang-Oz $clang64 -Oz -fasynchronous-unwind-tables
make_set arm64-clang-sync $clang64 -O2 -fno-asynchronous-unwind-tables -funwind-tables

library="-O2 -shared -fPIC -s -z lazy $small stubs.c"
gcc $library -o stubs-amd64-ld.so
clang-22 -fuse-ld=lld $library -o stubs-amd64-lld.so
clang-22 -fuse-ld=lld -fcf-protection $library -o stubs-amd64-ibt.so
$clang64 $library -o stubs-arm64.so

for cpu in amd64:gcc arm64:aarch64-linux-gnu-gcc; do
	"${cpu#*:}" -static $small -o "$work/prog" "traps-${cpu%:*}.S"
	llvm-objcopy-22 --strip-symbol='*.o' -w "$work/prog"
	(sets=$PWD && cd "$work" && ./steptrace "$sets/traps-${cpu%:*}" ./prog)
done

# As Android's build strips a file: its .debug_frame goes into .gnu_debugdata.
llvm-objcopy-22 --only-keep-debug amd64-clang-debugframe/prog "$work/mini"
xz "$work/mini"
llvm-objcopy-22 --strip-all --add-section .gnu_debugdata="$work/mini.xz" amd64-clang-debugframe/prog minidebuginfo
