package symbolize

import (
	"debug/elf"

	"github.com/symreplay/symreplay/perfmap"
	"github.com/symreplay/symreplay/unwind"
)

// CodeAt returns the generated code that was at a process address at time t, for
// unwinding. Only a jitdump gives it a Table, which is made on first use and kept.
func (j *JIT) CodeAt(addr uint64, t Time) (unwind.Code, bool) {
	match, ok := j.match(addr, t)
	if !ok {
		return unwind.Code{}, false
	}
	code := unwind.Code{Start: match.Start, End: match.Start + match.Size, JIT: true}
	// Another function's entry point or table would be worse than none.
	var room [16]string
	if match.Ambiguous || len(perfmap.Unfold(room[:0], match.Name)) > 1 {
		code.Start, code.End = addr, addr+1
		return code, true
	}
	code.Bias = match.Start
	if match.Code != nil {
		code.Table = j.table(match.Code)
	}
	return code, true
}

func (j *JIT) table(code *perfmap.Code) *unwind.Table {
	if table, ok := j.tables.Load(code); ok {
		return table.(*unwind.Table)
	}
	var table *unwind.Table
	// Without the instructions, the walk goes by the frame pointer and says so.
	if text, _ := j.dump.Bytes(code); len(text) > 0 {
		table = unwind.NewJITTable(unwind.ArchOf(elf.Machine(j.dump.Header().Machine)), text, code.EHFrame)
	}
	kept, _ := j.tables.LoadOrStore(code, table)
	return kept.(*unwind.Table)
}
