package x86

import "github.com/symreplay/symreplay/internal/cpu"

// The frame record is the top of the frame: the caller's ebp, then the return address.
var records = []cpu.Record{cpu.NewRecord(bp, 0, 4, 8)}
