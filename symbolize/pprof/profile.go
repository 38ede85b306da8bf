package pprof

import (
	"context"
	"encoding/binary"
	"hash/maphash"
	"io"
	"math"

	"github.com/google/pprof/profile"

	"github.com/symreplay/symreplay/internal/answers"
	"github.com/symreplay/symreplay/internal/sample"
	"github.com/symreplay/symreplay/internal/text"
	"github.com/symreplay/symreplay/symbolize"
)

// A Profile gathers samples, to write them for pprof or as folded stacks. Equal
// stacks are merged, so its memory grows with the number of different ones. The
// zero value is empty and ready. A Profile is for one goroutine at a time.
type Profile struct {
	// Tiers says whether the tiers of a JIT's function are one function or
	// several, as it does for a Tally. Set it before the first Add.
	Tiers symbolize.Tiers

	summary     symbolize.Summary
	first, last symbolize.Time

	functions functions
	mappings  []*profile.Mapping
	byMapping table[symbolize.Mapping] // in the same order
	lines     table[string]            // of each location, encoded
	locations table[location]
	labels    table[labels]
	stacks    table[stack]
	byID      answers.Memo[placed]

	// These are the indexes that were found last: of labels by thread, and of a mapping.
	lastLabels  [16]int32
	lastMapping int

	// These are reused.
	stack                  sample.Stack
	key, inferred, encoded []byte
	decoded                []profile.Line
}

// labels is what tells two samples with one stack apart.
type labels struct {
	pid, tid                   int
	thread, event, state, stop string
}

// stack is the sum of the samples with equal labels and locations.
type stack struct {
	// key holds the IDs of the locations as a sample has them, and then from inferredAt on,
	// the text of its label for inferred callers.
	key                string
	inferredAt, labels int32
	count, period      int64
}

// location has more than the address, since other code may lie there later.
type location struct {
	addr           uint64
	mapping, lines int32
}

// placed is a name's lines, and the location that they were last seen at.
type placed struct {
	addr            uint64
	mapping         *symbolize.Mapping
	lines, location int32
}

// Add counts one sample, and keeps no reference to it or to its slices. A Count
// of zero counts as one. For a stack seen before it allocates nothing.
func (p *Profile) Add(s *symbolize.Sample) {
	if s.Time != 0 {
		if p.first == 0 || s.Time < p.first {
			p.first = s.Time
		}
		p.last = max(p.last, s.Time)
	}
	p.stack.Read(s)
	key, inferred := p.key[:0], p.inferred[:0]
	for i := range p.stack.Len() {
		key = binary.AppendUvarint(key, uint64(p.location(i)+1))
		if p.stack.Brief(i).AllFlags()&symbolize.FlagCallerInferred != 0 {
			inferred = appendInferred(inferred, i)
		}
	}
	if len(key) == 0 { // viewers drop a sample that has no stack
		var nowhere symbolize.Result
		key = binary.AppendUvarint(key, uint64(p.locate(0, &nowhere, p.linesOf(&nowhere))+1))
	}
	p.key, p.inferred = append(key, inferred...), inferred
	sum := p.stackOf(p.labelsIndex(s), int32(len(key)))
	sum.count += max(s.Count, 1)
	sum.period += s.Period
}

// stackOf returns the stack that has p.key, which it adds if need be.
func (p *Profile) stackOf(labels, inferredAt int32) *stack {
	i, known := p.stacks.place(maphash.Bytes(seed, p.key)+uint64(labels)*0x9e3779b1, func(s *stack) bool {
		return s.labels == labels && s.inferredAt == inferredAt && s.key == string(p.key)
	})
	s := &p.stacks.list[i]
	if !known {
		s.key, s.labels, s.inferredAt = string(p.key), labels, inferredAt
	}
	return s
}

// labelsIndex returns the index of a sample's labels.
func (p *Profile) labelsIndex(s *symbolize.Sample) int32 {
	l := labels{s.PID, s.TID, s.Thread, s.Event, s.State, s.Stop.String()}
	last := &p.lastLabels[uint(s.TID)%uint(len(p.lastLabels))]
	if len(p.labels.list) == 0 || p.labels.list[*last] != l {
		*last = int32(intern(&p.labels, l))
	}
	return *last
}

// AddAll adds the rest of a recording's samples and takes its Summary. It does
// not close the recording.
func (p *Profile) AddAll(ctx context.Context, rec symbolize.Recording) error {
	for {
		s, err := rec.Next(ctx)
		if err == io.EOF {
			p.SetSummary(rec.Summary())
			return nil
		}
		if err != nil {
			return err
		}
		p.Add(s)
	}
}

// SetSummary gives the units of the events, and notes to keep as the profile's
// comments. Without it, an event whose name ends in "-clock" is in nanoseconds
// and any other is a count.
func (p *Profile) SetSummary(s symbolize.Summary) { p.summary = s }

// location returns the index of the location of one of p.stack's addresses.
func (p *Profile) location(i int) int32 {
	at := p.stack.Brief(i)
	addr := at.Addr
	if at.Return && addr > 0 {
		addr-- // pprof's addresses lie inside the call
	}
	last, known := p.byID.At(at.ID())
	if known && last.addr == addr && sameMapping(last.mapping, at.Mapping()) {
		last.mapping = at.Mapping()
		return last.location
	}
	res := &p.stack.At(i).Result
	if !known {
		last.lines = p.linesOf(res)
	}
	last.addr, last.mapping, last.location = addr, at.Mapping(), p.locate(addr, res, last.lines)
	return last.location
}

// locate returns the index of the location that has some lines at an address.
func (p *Profile) locate(addr uint64, res *symbolize.Result, lines int32) int32 {
	shown := withTiers(*res, p.Tiers)
	loc := location{addr, int32(p.mapping(&shown)), lines}
	if loc.mapping >= 0 {
		noteNames(p.mappings[loc.mapping], &shown)
	}
	return int32(intern(&p.locations, loc))
}

func (p *Profile) linesOf(res *symbolize.Result) int32 {
	p.functions.table.Tiers = p.Tiers
	p.decoded = p.functions.appendLines(p.decoded[:0], res)
	p.encoded = appendLineFields(p.encoded[:0], p.decoded)
	i, known := p.lines.place(maphash.Bytes(seed, p.encoded), func(lines *string) bool { return *lines == string(p.encoded) })
	if !known {
		p.lines.list[i] = string(p.encoded)
	}
	return int32(i)
}

// sameMapping compares what a profile keeps of two mappings.
func sameMapping(a, b *symbolize.Mapping) bool {
	return a == b || a != nil && b != nil && a.Start == b.Start && a.End == b.End && a.Offset == b.Offset &&
		a.File == b.File && a.Evidence.Doubtful == b.Evidence.Doubtful
}

// mapping returns the index of a result's mapping, or -1. A module that is no
// mapped file, such as a JIT map, gets a mapping that spans all addresses.
func (p *Profile) mapping(r *symbolize.Result) int {
	var m symbolize.Mapping
	switch {
	case r.Mapping != nil && (r.Module == "" || r.Origin != symbolize.OriginJIT && r.Origin != symbolize.OriginBuiltin):
		m = *r.Mapping
		if m.Evidence.Doubtful && (len(r.Frames) == 0 || r.Flags&symbolize.FlagUnverified != 0) {
			m.File.BuildID = "" // a reader would take it as established
		}
		m.Evidence = symbolize.Evidence{}
	case r.Module != "":
		m = symbolize.Mapping{End: math.MaxUint64, File: symbolize.FileID{Path: r.Module}}
	default:
		return -1
	}
	if len(p.mappings) > 0 && p.byMapping.list[p.lastMapping] == m {
		return p.lastMapping
	}
	i := intern(&p.byMapping, m)
	p.lastMapping = i
	if i == len(p.mappings) {
		p.mappings = append(p.mappings, &profile.Mapping{
			ID:    uint64(i + 1),
			Start: m.Start, Limit: m.End, Offset: m.Offset,
			File: text.Printable(m.File.Path), BuildID: text.Printable(m.File.BuildID),
		})
	}
	return i
}

func (p *Profile) labelsOf(s *stack) *labels { return &p.labels.list[s.labels] }

// locations yields the index of each location, innermost first.
func (s *stack) locations(yield func(index int) bool) {
	for rest := s.key[:s.inferredAt]; rest != ""; {
		var id uint64
		id, rest = cutVarint(rest)
		if !yield(int(id - 1)) {
			return
		}
	}
}

func cutVarint(s string) (v uint64, rest string) {
	for i := 0; ; i++ {
		v |= uint64(s[i]&0x7f) << (7 * i)
		if s[i] < 0x80 {
			return v, s[i+1:]
		}
	}
}
