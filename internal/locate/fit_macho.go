package locate

import (
	"debug/elf"
	"slices"

	"github.com/symreplay/symreplay/internal/object"
)

// fitsMachO is fitOf for the two kinds of mapping that are recorded on macOS: the
// whole of __TEXT, as Go's profiles have it, and one section, as V8's logs do.
func fitsMachO(o *object.Object, m Extent) bool {
	const arm64Page = 16 << 10
	size := m.End - m.Start
	if m.Offset == 0 {
		return size == o.MachO.Segment("__TEXT").MemSize && (o.Machine != elf.EM_AARCH64 || m.Start%arm64Page == 0)
	}
	return slices.ContainsFunc(o.CodeParts(), func(s object.Segment) bool { return s.Offset == m.Offset && s.FileSize == size })
}
