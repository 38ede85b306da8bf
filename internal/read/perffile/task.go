package perffile

import (
	"bytes"
	"encoding/hex"

	"github.com/symreplay/symreplay/internal/read/cursor"
)

const (
	protExec          = 4
	ksymbolUnregister = 1
	buildIDMax        = 20
)

func decodeMmap(c *cursor.Cursor, misc uint16, rec *Record) {
	rec.PID, rec.TID = int32(c.U32()), int32(c.U32())
	m := Mmap{Start: c.U64(), Size: c.U64(), Offset: c.U64(), Executable: misc&miscMmapData == 0}
	if rec.Type == TypeMmap2 {
		if misc&miscMmapBuildID == 0 {
			m.Major, m.Minor, m.Inode, m.Generation = c.U32(), c.U32(), c.U64(), c.U64()
		} else if field := c.Bytes(24); len(field) == 24 {
			m.BuildID = hex.EncodeToString(field[4:][:min(field[0], buildIDMax)])
		}
		// The kernel calls a mapping data unless it is executable, but the records
		// that old versions of perf make up have no protection at all.
		prot := c.U32()
		m.JIT = prot&protJIT != 0
		m.Executable = m.JIT || prot&protExec != 0 || prot == 0 && m.Executable
		c.U32() // flags
	}
	m.Path = string(c.CString())
	rec.Mmap = m
}

func decodeComm(c *cursor.Cursor, misc uint16, rec *Record) {
	rec.PID, rec.TID = int32(c.U32()), int32(c.U32())
	rec.Task = Task{Name: string(c.CString()), Exec: misc&miscCommExec != 0}
}

// decodeFork also decodes an exit, which has the same fields.
func decodeFork(c *cursor.Cursor, misc uint16, rec *Record) {
	rec.Task = Task{MadeUp: misc&miscForkMadeUp != 0}
	rec.PID, rec.Task.ParentPID = int32(c.U32()), int32(c.U32())
	rec.TID, rec.Task.ParentTID = int32(c.U32()), int32(c.U32())
}

func decodeKsymbol(c *cursor.Cursor, rec *Record) {
	k := Ksymbol{Start: c.U64(), Size: uint64(c.U32())}
	c.U16() // the kind of code
	k.Removed = c.U16()&ksymbolUnregister != 0
	k.Name = string(c.CString())
	rec.Ksymbol = k
}

// unpadded returns the string in a field that is padded with NULs.
func unpadded(field []byte) string {
	s, _, _ := bytes.Cut(field, []byte{0})
	return string(s)
}
