#!/bin/sh
# Makes the demo's recording again. Needs x86-64 Linux, gcc and perf.
set -eu
cd "$(dirname "$0")"
here=$PWD work=/tmp/demo
mkdir "$work" # the path is recorded, so it is a fixed one
trap 'rm -rf "$work"' EXIT
gcc -O1 -g -fno-omit-frame-pointer -fno-shrink-wrap -fno-stack-protector -ffreestanding -nostdlib -static \
	-Wl,--build-id,-z,noseparate-code -ffile-prefix-map="$here"=. -o "$work/vm" vm.c
(cd "$work" && env -i "$(command -v perf)" record -q -e cpu-clock:u -k mono -N --no-bpf-event -F 4999 \
	--call-graph dwarf,256 -o perf.data ./vm)
rm -rf recording
mkdir -p "recording$work"
gzip -9n <"$work/perf.data" >recording/perf.data.gz
install -m 644 "$work/vm" "$work"/jit-*.dump "recording$work"
