package elfsym

import (
	"github.com/symreplay/symreplay/internal/elffile"
	"github.com/symreplay/symreplay/internal/symtab"
)

// lines gives the places in the source and the inlined calls that DWARF records.
type lines struct{}

func newLines(_, _ *elffile.File, _ func(error)) *lines { return nil }

// frames appends the frames at addr, innermost first. sym is nil in a gap.
func (*lines) frames(dst []Frame, _ uint64, _ *symtab.Entry) []Frame { return dst }

func (*lines) size() int64 { return 0 }
