package amd64

import "github.com/symreplay/symreplay/internal/cpu"

// The frame record is the top of the frame: the caller's rbp, then the return address.
var records = []cpu.Record{cpu.NewRecord(RBP, 0, 8, 16)}
