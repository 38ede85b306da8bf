package input

import (
	"bytes"
	"regexp"
	"sync"
)

// The first line of gperftools' heap profiles, of Go's with debug=1, and of the
// thread and contention profiles of Google's servers.
var legacyPprofText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\A(\s*(#.*)?\n)*(heap profile: *\d|\S+ profile: total \d|--- (threadz|heapz|contentionz|contention:|mutex:|Thread ))`)
})

// IsLegacyPprof reports whether a file starts as one of the formats that pprof read
// before profile.proto.
func IsLegacyPprof(head []byte) bool {
	size, _ := LegacyPprofWords(head)
	return size != 0 || legacyPprofText().Match(TextBytes(head))
}

// LegacyPprofWords returns the size and order of the words in a CPU profile of
// gperftools, which starts with the words 0 and 3. For any other file size is zero.
func LegacyPprofWords(head []byte) (size int, bigEndian bool) {
	for _, size := range []int{4, 8} {
		zeros := make([]byte, 2*size-1)
		if bytes.HasPrefix(head, append(zeros, 3)) {
			return size, true
		}
		zeros[size] = 3
		if bytes.HasPrefix(head, append(zeros, 0)) {
			return size, false
		}
	}
	return 0, false
}
