#!/bin/sh
# Needs GCC for x86-64, arm64 and ARM, clang, lld, llvm and mold.
set -e
cd "$(dirname "$0")"
: >calls.txt
# build NAME COMMAND...: links NAME.so, and adds a line to calls.txt with the
# targets of caller's five calls, in order.
build() {
	name=$1.so
	shift
	"$@" -O1 -fPIC -shared -nostdlib -fno-asynchronous-unwind-tables -fno-ident \
		-Wl,-z,max-page-size=16,-z,common-page-size=16,-z,norelro calls.c -o "$name"
	chmod -x "$name"
	echo "$name" $(llvm-objdump-22 -d --no-show-raw-insn --disassemble-symbols=caller,__real_caller "$name" 2>/dev/null |
		awk '$2 ~ /^(callq?|calll|blx?|jal)$/ {print $3}' | tail -n 5) >>calls.txt
}
bfd=-Wl,-z,noseparate-code
lld="clang-22 -fuse-ld=lld"
build amd64-bfd gcc $bfd
build amd64-bfd-ibt gcc $bfd -Wl,-z,ibtplt
build amd64-lld $lld
build amd64-lld-ibt $lld -fcf-protection
build amd64-lld-retpoline $lld -Wl,-z,retpolineplt
build amd64-lld-retpoline-now $lld -Wl,-z,retpolineplt,-z,now
build amd64-mold gcc -fuse-ld=mold
build 386-bfd gcc -m32 $bfd
build 386-bfd-ibt gcc -m32 $bfd -Wl,-z,ibtplt
build arm64-bfd aarch64-linux-gnu-gcc
build arm64-bfd-bti-pac aarch64-linux-gnu-gcc -mbranch-protection=standard -Wl,-z,pac-plt
build arm64-lld $lld --target=aarch64-linux-gnu
build arm64-lld-bti-pac $lld --target=aarch64-linux-gnu -mbranch-protection=standard -Wl,-z,pac-plt,-w
build arm64-lld-be $lld --target=aarch64_be-linux-gnu
build arm-bfd arm-linux-gnueabihf-gcc
build arm-bfd-long arm-linux-gnueabihf-gcc -Wl,--long-plt
build arm-bfd-thumb1 arm-linux-gnueabihf-gcc -march=armv4t -mfloat-abi=soft -mthumb
build arm-bfd-thumb-only arm-linux-gnueabihf-gcc -march=armv7-m -mfloat-abi=soft -mthumb
build arm-lld $lld --target=armv7-linux-gnueabihf
build arm-lld-long $lld --target=armv7-linux-gnueabihf -Wl,--section-start=.got.plt=0x20000000
build arm-lld-thumb-only $lld --target=thumbv8m.main-linux-gnueabi
build riscv32-lld $lld --target=riscv32-linux-gnu
build riscv64-lld $lld --target=riscv64-linux-gnu
