package pprof

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/google/pprof/profile"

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
	mappings  table[symbolize.Mapping, *profile.Mapping]
	locations table[locationKey, *profile.Location]
	labels    table[labels, labels]
	stacks    table[string, *stack]
	key       []byte // reused
}

// labels is what tells two samples with one stack apart.
type labels struct {
	pid, tid                   int
	thread, event, state, stop string
	inferred                   string // set only by expand
}

// stack is the sum of the samples with one key. The key holds the index of the
// labels and then those of the locations, innermost first, as varints. Each of those
// is doubled, and odd for a frame with FlagCallerInferred.
type stack struct {
	key           string
	count, period int64
}

// locationKey has more than the address, since other code may lie there later.
type locationKey struct {
	addr        uint64
	mapping     int
	name, file  string // of the innermost frame; for a miss, its reason and region
	tier        string
	line, depth int
	flags       symbolize.Flags
}

// table keeps values in the order of their first use.
type table[K comparable, V any] struct {
	index map[K]int
	list  []V
}

func (t *table[K, V]) add(key K, value V) int {
	if t.index == nil {
		t.index = make(map[K]int)
	}
	t.index[key] = len(t.list)
	t.list = append(t.list, value)
	return len(t.list) - 1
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
	l := labels{s.PID, s.TID, s.Thread, s.Event, s.State, s.Stop.String(), ""}
	i, ok := p.labels.index[l]
	if !ok {
		i = p.labels.add(l, l)
	}
	p.key = binary.AppendUvarint(p.key[:0], uint64(i))
	for j := range s.Stack {
		p.key = binary.AppendUvarint(p.key, uint64(p.location(&s.Stack[j]))<<1|bit(s.Stack[j].Flags&symbolize.FlagCallerInferred != 0))
	}
	if len(s.Stack) == 0 { // viewers drop a sample that has no stack
		p.key = binary.AppendUvarint(p.key, uint64(p.location(new(symbolize.Location)))<<1)
	}
	if i, ok = p.stacks.index[string(p.key)]; !ok {
		key := string(p.key)
		i = p.stacks.add(key, &stack{key: key})
	}
	p.stacks.list[i].count += max(s.Count, 1)
	p.stacks.list[i].period += s.Period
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

func (p *Profile) location(l *symbolize.Location) int {
	key := locationKey{addr: l.Addr, mapping: p.mapping(&l.Result), depth: len(l.Frames), flags: l.Flags &^ symbolize.FlagCallerInferred}
	if l.Return && l.Addr > 0 {
		key.addr-- // pprof's addresses lie inside the call
	}
	if len(l.Frames) > 0 {
		f := &l.Frames[0]
		key.name, key.file, key.line, key.tier = f.Function, f.File, f.Line, f.Tier
	} else {
		key.name, key.file = string(l.Reason), l.Region
	}
	if i, ok := p.locations.index[key]; ok {
		return i
	}
	res := withTiers(l.Result, p.Tiers)
	loc := &profile.Location{ID: uint64(len(p.locations.list) + 1), Address: key.addr, Line: p.functions.appendLines(nil, &res)}
	if key.mapping >= 0 {
		loc.Mapping = p.mappings.list[key.mapping]
		noteNames(loc.Mapping, &res)
	}
	return p.locations.add(key, loc)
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
	if i, ok := p.mappings.index[m]; ok {
		return i
	}
	return p.mappings.add(m, &profile.Mapping{
		ID:    uint64(len(p.mappings.list) + 1),
		Start: m.Start, Limit: m.End, Offset: m.Offset,
		File: text.Printable(m.File.Path), BuildID: text.Printable(m.File.BuildID),
	})
}

// expand returns a stack's labels and its locations, innermost first.
func (p *Profile) expand(s *stack) (labels, []*profile.Location) {
	key := []byte(s.key)
	i, n := binary.Uvarint(key)
	l := p.labels.list[i]
	locations := make([]*profile.Location, 0, len(key)-n)
	for key = key[n:]; len(key) > 0; key = key[n:] {
		i, n = binary.Uvarint(key)
		if i&1 != 0 {
			l.inferred = appendInferred(l.inferred, len(locations))
		}
		locations = append(locations, p.locations.list[i>>1])
	}
	return l, slices.Clip(locations)
}
