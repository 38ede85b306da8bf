#!/bin/sh
# Writes released*.pb.gz with the command of the first release, which is the argument.
set -eu
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cat >"$work/v8.log" <<'LOG'
v8-version,12,4,254,21,-node.35,0
shared-library,/absent/libnode.so,0x400000,0x500000,0
code-creation,JS,13,1,0x1000,64,work app.js:3:14,0x10,*
code-creation,JS,10,1,0x2000,64, app.js:12:1,0x20,~
tick,0x400010,5,0,0x0,0,0x1010,0x2010,0x9000
LOG
"$1" convert --to pprof -o released.pb.gz "$work/v8.log"

# A CPU profile by another writer, named from a map that has two names at one address.
python3 - >"$work/cpu.pb" <<'PY'
import sys
field = lambda n, body: bytes([n << 3 | 2, len(body)]) + body
sys.stdout.buffer.write(field(1, b"\x08\x01\x10\x02") + field(2, b"\x08\x01\x10\x03") + field(4, b"\x08\x01\x18\x10")
                        + field(6, b"") + field(6, b"samples") + field(6, b"count"))
PY
printf '10 8 first\n10 8 second\n' >"$work/perf-7.map"
"$1" convert --to pprof --perfmap "$work/perf-7.map" -o released-flagged.pb.gz "$work/cpu.pb"
