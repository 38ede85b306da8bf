#!/bin/sh
# make.sh NODE...: records rounds.js with each node, as nodeMAJOR.log.gz.
# Lines that the reader ignores are dropped, and this machine's folders renamed.
set -eu
cd "$(dirname "$0")"
for node in "$@"; do
	major=$("$node" -p 'parseInt(process.versions.node)')
	prefix=$(dirname "$(dirname "$("$node" -p process.execPath)")")
	compact=--compact-on-every-full-gc
	[ "$major" -ge 18 ] || compact=--always-compact
	"$node" --prof --no-logfile-per-isolate --logfile=v8.log --expose-gc $compact rounds.js
	grep -v -e '^script-source,' -e '^code-source-info,' -e '^sfi-move,' -e '^current-time,' -e '^feedback-vector,' v8.log |
		sed -e "s|$PWD/|/app/|g" -e "/^shared-library/s|$prefix/|/opt/node/|" | gzip -9n >"node$major.log.gz"
	rm v8.log
done
