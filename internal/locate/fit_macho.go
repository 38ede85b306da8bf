package locate

import (
	"debug/elf"
	"slices"

	"github.com/symreplay/symreplay/internal/object"
)

// fitsMachO knows the two kinds of mapping that are recorded on macOS: the whole of
// __TEXT, as Go's profiles have it, and one section, as V8's logs do.
func fitsMachO(o *object.Object, m Extent) bool {
	return isTextSegment(o, m) || slices.ContainsFunc(o.CodeParts(), func(s object.Segment) bool {
		return s.Offset == m.Offset && s.FileSize == m.size()
	})
}

func isTextSegment(o *object.Object, m Extent) bool {
	page := uint64(object.MinPageSize)
	if o.Machine == elf.EM_AARCH64 {
		page = 16 << 10
	}
	return m.Start%page == 0 && m.size() == (o.MachO.Segment("__TEXT").MemSize+page-1)&^(page-1)
}

// machOShift returns what to add to a mapping's offsets to get the slice's. __TEXT
// starts the slice, whatever offset the kernel gave for it; pprof ignores that too.
func machOShift(o *object.Object, m Extent) uint64 {
	if o.MachO != nil && isTextSegment(o, m) {
		return -m.Offset
	}
	return 0
}
