//go:build linux

package main

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"time"

	"golang.org/x/sys/unix"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

// sampleFields fixes the layouts below, which perf_event_open(2) describes.
const sampleFields = unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_PERIOD |
	unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER

const miscBuildID = 1 << 14

// record is one of the kernel's records.
type record struct {
	kind uint32
	misc uint16
	time symbolize.Time
	body []byte
}

func newRecord(data []byte) record {
	r := record{kind: binary.NativeEndian.Uint32(data), misc: binary.NativeEndian.Uint16(data[4:]), body: data[8:]}
	if r.kind == unix.PERF_RECORD_SAMPLE {
		r.time = symbolize.Time(r.u64(8))
	} else {
		r.time = symbolize.Time(r.u64(len(r.body) - 8))
	}
	return r
}

func (r record) u64(at int) uint64 { return binary.NativeEndian.Uint64(r.body[at:]) }
func (r record) id(at int) int     { return int(int32(binary.NativeEndian.Uint32(r.body[at:]))) }

// task serves a sample, a mapping and a change of name.
func (r record) task() (pid, tid int) { return r.id(0), r.id(4) }

func (r record) fork() (pid, tid, parentPID, parentTID int) {
	return r.id(0), r.id(8), r.id(4), r.id(12)
}

func (r record) name() (name string, exec bool) {
	return unix.ByteSliceToString(r.body[8:]), r.misc&unix.PERF_RECORD_MISC_COMM_EXEC != 0
}

func (r record) lost() int64 { return int64(r.u64(8)) }

func (r record) mapping() symbolize.Mapping {
	m := symbolize.Mapping{Start: r.u64(8), End: r.u64(8) + r.u64(16), Offset: r.u64(24)}
	m.File.Path = unix.ByteSliceToString(r.body[64:])
	if r.misc&miscBuildID != 0 {
		m.File.BuildID = hex.EncodeToString(r.body[36:][:r.body[32]])
	} else {
		m.Evidence = symbolize.Evidence{Device: unix.Mkdev(uint32(r.id(32)), uint32(r.id(36))), Inode: r.u64(40), Generation: r.u64(48)}
	}
	m.Evidence.Mapped, m.Evidence.Local = time.Now(), true
	return m
}

func (r record) sample() (period int64, regs unwind.Regs, stack unwind.Stack) {
	period, regs.Arch = int64(r.u64(16)), arch
	if r.u64(24) == unix.PERF_SAMPLE_REGS_ABI_NONE {
		return period, regs, stack
	}
	at, values := 32, make([]uint64, bits.OnesCount64(arch.PerfMask()))
	for i := range values {
		values[i], at = r.u64(at), at+8
	}
	regs.SetPerf(arch.PerfMask(), values)
	if room := int(r.u64(at)); room > 0 {
		stack = unwind.Stack{Addr: regs.SP(), Data: r.body[at+8:][:r.u64(at+8+room)]}
	}
	return period, regs, stack
}
