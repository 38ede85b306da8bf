package perffile

import (
	"slices"

	"github.com/symreplay/symreplay/internal/read/cursor"
)

// OffCPU reports whether the event is that of perf record --off-cpu, whose periods
// are the time slept. Sleeps that perf has summed come last, and have no time.
func (e *Event) OffCPU() bool {
	return e.pmu == pmuSoftware && e.config == softwareBPFOutput && e.Name == "offcpu-time"
}

// decodeOffCPU reads the raw data in which perf has kept such a sample since 6.16.
// The sample's own fields are zero, or those of the task that ran before the sleeper.
func (r *Reader) decodeOffCPU(c *cursor.Cursor, rec *Record) {
	s := &rec.Sample
	rec.Mode, rec.PID, rec.TID, s.Period = ModeUser, int32(c.U32()), int32(c.U32()), c.U64()
	// The BPF program that reports long sleeps has written the two IDs the other way round.
	if pid, ok := r.processOf[rec.PID]; ok && pid == rec.TID {
		rec.PID, rec.TID = rec.TID, rec.PID
	}
	s.IP, s.HasIP, s.Chain, s.Deferred = 0, false, s.Chain[:0], false
	r.decodeChain(c, rec)
}

// HasOffCPU reports whether one of the events is that of --off-cpu.
func (info *Info) HasOffCPU() bool { return slices.ContainsFunc(info.Events, (*Event).OffCPU) }

func (r *Reader) noteThread(rec *Record) {
	if r.processOf == nil && r.HasOffCPU() {
		r.processOf = map[int32]int32{}
	}
	if r.processOf != nil {
		r.processOf[rec.TID] = rec.PID
	}
}
