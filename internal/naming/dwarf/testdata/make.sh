#!/bin/bash
# Rebuilds the fixtures. Needs Debian's g++, clang-22, lld-22, llvm-22, dwz, ghc,
# g++-arm-linux-gnueabihf and rustc.
set -e
cd "$(dirname "$0")"
mkdir -p bin
common="-O2 -nostdlib -static -fno-exceptions -fno-asynchronous-unwind-tables -ffunction-sections
	-ffile-prefix-map=$PWD=/src -Wl,--gc-sections,--build-id,-z,max-page-size=256,-z,common-page-size=256,-z,norelro,-e,_start"
sources="first.cc second.cc"
# GNU ld's layout for a library, with the code just above address 0.
gcc() { g++ $common $sources -gno-record-gcc-switches -Wl,-Ttext-segment=0 -o "bin/$1" "${@:2}"; }
clang() { clang++-22 $common $sources -fuse-ld=lld -o "bin/$1" "${@:2}"; }

for v in 2 3 4 5; do gcc gcc$v -gdwarf-$v; done
gcc gcc-dwarf64 -g -gdwarf64
gcc gcc-lto -g -flto
gcc gcc-split4 -gdwarf-4 -gsplit-dwarf
gcc gcc-split5 -g -gsplit-dwarf
arm-linux-gnueabihf-g++ $common $sources -g -Wl,-Ttext-segment=0 -o bin/gcc-arm
for v in 2 4 5; do clang clang$v -gdwarf-$v; done
clang clang-lto -g -flto
clang clang-dwarf64 -g -gdwarf64
clang clang-sections -g -fbasic-block-sections=all -mllvm -minimize-addr-in-v5=Form
clang clang-ppc -g --target=powerpc-linux-gnu
clang clang-arm64be -gdwarf-4 --target=aarch64_be-linux-gnu
clang clang-split -g -gsplit-dwarf -fsplit-dwarf-inlining
for v in 4 5; do clang clang-split$v -gdwarf-$v -gsplit-dwarf; done
sources=types.cc
for v in 4 5; do
	gcc types-gcc$v -gdwarf-$v -fdebug-types-section
	gcc types-gcc-split$v -gdwarf-$v -fdebug-types-section -gsplit-dwarf
done
clang types-clang-split5 -g -fdebug-types-section -gsplit-dwarf
# GNU's packager knows DWARF 4 only.
for name in gcc-split4 types-gcc-split4; do dwp -o bin/$name.dwp bin/$name-*.dwo; done
for name in clang-split4 clang-split5 types-clang-split5; do llvm-dwp-22 -o bin/$name.dwp bin/$name-*.dwo; done
rustc -O -g -C panic=abort --crate-type=lib --emit=obj --remap-path-prefix="$PWD=/src" -o bin/rust.o lib.rs
ld.lld-22 -z max-page-size=256 -o bin/rust bin/rust.o

# GHC cannot rewrite its working directory, so its assembly is edited.
ghc -O -g -S -o bin/fib.s Fib.hs
sed -i "s|$PWD|/src|" bin/fib.s
command gcc -c -o bin/fib.o bin/fib.s
ld.lld-22 -z max-page-size=256 --unresolved-symbols=ignore-all -e Fib_run_info -o bin/ghc bin/fib.o

cd bin
llvm-objcopy-22 --compress-debug-sections=zlib gcc5 gcc-zlib
llvm-objcopy-22 --compress-debug-sections=zstd gcc5 gcc-zstd
objcopy --compress-debug-sections=zlib-gnu gcc4 gcc-zdebug
for kind in dwz sup; do
	cp gcc5 gcc-$kind && cp gcc5 twin
	dwz $([ $kind = sup ] && echo -5) -m gcc-$kind.alt gcc-$kind twin
done
rm -f twin ./*.o ./*.s ./clang-split-*.dwo ../*.hi ./*.hi
chmod -x ./*
