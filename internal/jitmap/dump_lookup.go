package jitmap

import (
	"iter"
	"slices"
	"time"

	"github.com/symreplay/symreplay/codemap"
)

// Lookup returns the code that was at an address at time t; zero means the latest
// state. It costs what codemap's does, and a sure name allocates nothing.
func (d *Dump) Lookup(addr uint64, t Time) (Match, bool) {
	if u := d.untimed.Load(); u != nil {
		return d.lookupUntimed(u, addr)
	}
	code, ok := d.codes.Lookup(addr, t)
	match, ok := d.allowForStamps(code, ok, addr, t)
	match.Incomplete = d.lacksRecords(code.Born, t) && mayBeReplaced(match.Name)
	return match, ok
}

// SureDuring returns the times [from, until) during which Lookup gives the code that was at
// an address at t, with no doubt about the time. That holds until the Dump is changed. The
// span is empty if there is no such code, and may not include t.
func (d *Dump) SureDuring(addr uint64, t Time) (from, until Time) {
	code, ok := d.codes.Lookup(addr, t)
	if !ok || code.Unknown || d.untimed.Load() != nil || !d.Header().Began.IsZero() {
		return 0, 0
	}
	until = code.Died
	if until != codemap.Forever {
		until -= min(Time(d.delay.Load()), until)
	}
	if lack, _ := d.firstLack(code.Born); lack < until && mayBeReplaced(code.Value.Name) {
		until = lack
	}
	return code.Born, until
}

// LookupBetween is Lookup for a moment of which it is only known that it lies between
// two times. A zero from means the beginning, and a zero to means the end. The name is
// the latest, and it is Ambiguous if the address had another in that stretch. If several
// pieces of code with one name lay there, the Match has no Code.
func (d *Dump) LookupBetween(addr uint64, from, to Time) (Match, bool) {
	if u := d.untimed.Load(); u != nil {
		return d.lookupUntimed(u, addr)
	}
	if to != 0 {
		to = max(to+Time(d.delay.Load()), to)
	}
	var buf [4]codemap.Code[*Code]
	codes := d.codes.Between(buf[:0], addr, from, to, maxCandidates+1)
	forgotten := uint64(from) < d.forgotten.Load()
	if len(codes) == 0 {
		return Match{Incomplete: forgotten || d.lacksRecords(0, to)}, false
	}
	latest, ok := d.codes.Lookup(addr, to)
	if !ok {
		latest = codes[len(codes)-1]
	}
	match := matchOf(latest)
	match.Ambiguous = len(codes) > maxCandidates
	for _, other := range slices.Backward(codes) {
		name := other.Value.Name
		match.Ambiguous = match.Ambiguous || name != match.Name
		switch {
		case name == match.Name && (other.Value != latest.Value || other.Start != latest.Start):
			match.Code = nil
		case name != match.Name && name != "" && len(match.Candidates) < maxCandidates && !slices.Contains(match.Candidates, name):
			match.Candidates = append(match.Candidates, name)
		}
	}
	// Code that was lost before the first of these was born matters if the stretch began earlier.
	match.Incomplete = (forgotten || d.lacksRecords(min(codes[0].Born, from), to)) && mayBeReplaced(match.Name)
	return match, true
}

func (d *Dump) lookupUntimed(u *untimedDump, addr uint64) (Match, bool) {
	u.mu.RLock()
	defer u.mu.RUnlock()
	match, line := u.lines.lookupBetween(addr, 0, 0)
	if line >= 0 {
		match.Code = u.codes[line]
		match.Unknown = match.Code == nil
		match.Inferred = match.Code != nil && match.Code.damaged
	}
	match.Incomplete = match.Incomplete || d.lacksRecords(0, 0) && mayBeReplaced(match.Name)
	return match, line >= 0
}

// allowForStamps doubts the code that was found for t where its record's time is not exact.
func (d *Dump) allowForStamps(code codemap.Code[*Code], ok bool, addr uint64, t Time) (Match, bool) {
	if t == 0 || code.Unknown {
		return matchOf(code), ok
	}
	late := Time(d.delay.Load())
	switch {
	case late != 0 && (!ok || code.Died-t <= late):
		// Code must be long dead to be overwritten, so its successor is the likelier.
		next, found := d.codes.Lookup(addr, max(t+late, t))
		if found && (!ok || next.Value.Name != code.Value.Name) {
			return doubted(next, code), true
		}
	case ok && t-code.Born < logStampDoubt && code.Born > 1 && !d.Header().Began.IsZero():
		// A logged method counts from the earliest moment that its stamp allows.
		if old, found := d.codes.Lookup(addr, code.Born-1); found && old.Value.Name != code.Value.Name {
			return doubted(code, old), true
		}
	}
	return matchOf(code), ok
}

// matchOf gives the zero Match for the zero Code.
func matchOf(code codemap.Code[*Code]) Match {
	if code.Value == nil {
		return Match{}
	}
	match := Match{Entry: Entry{code.Start, code.Size, code.Value.Name}, Inferred: code.Inferred || code.Value.damaged, Unknown: code.Unknown}
	if !code.Unknown {
		match.Code = code.Value
	}
	return match
}

// doubted is matchOf for code whose address may still have had other code, or none.
func doubted(code, other codemap.Code[*Code]) Match {
	match := matchOf(code)
	match.Ambiguous = true
	if other.Value != nil {
		match.Candidates = []string{other.Value.Name}
	}
	return match
}

// History returns every place of the code that was at an address at time t,
// oldest first. It is nil if there was none, or if the dump was read without
// times.
func (d *Dump) History(addr uint64, t Time) []codemap.Code[*Code] { return d.codes.History(addr, t) }

// Histories yields the History of each piece of code, from a copy. In a dump that
// was read without times, each load and move is a piece of its own, for all time.
func (d *Dump) Histories() iter.Seq[[]codemap.Code[*Code]] {
	u := d.untimed.Load()
	if u == nil {
		return d.codes.Histories()
	}
	u.mu.RLock()
	defer u.mu.RUnlock()
	all := make([][]codemap.Code[*Code], len(u.codes))
	for line, code := range u.codes {
		e := u.lines.lines.At(uint32(line))
		all[line] = []codemap.Code[*Code]{{Start: e.Start, Size: e.Size, Died: codemap.Forever, Value: code, Unknown: code == nil}}
	}
	return slices.Values(all)
}

// Len returns the number of loads and moves that the Dump holds in memory.
func (d *Dump) Len() int {
	if u := d.untimed.Load(); u != nil {
		return u.lines.Len()
	}
	return d.codes.Len()
}

// Span returns when the dump was begun, and the time of its last load or move. Both are
// zero for a dump without records or without times.
//
// begun is the header's time. Where that is on another clock, as V8's and CPython's are,
// it is the first record's. exact is false if the dump may then have been begun long before.
func (d *Dump) Span() (begun, last Time, exact bool) {
	const longestWait = uint64(time.Hour) // for the first code
	d.writer.Lock()
	defer d.writer.Unlock()
	r, h := &d.replay, d.Header()
	switch {
	case !r.started || d.untimed.Load() != nil:
		return 0, 0, false
	case !h.v8 && h.time != 0 && h.time <= r.earliest && r.earliest-h.time < longestWait:
		return r.convert(h.time), r.convert(r.latest), true
	}
	return r.convert(r.earliest), r.convert(r.latest), h.v8 // which lists its builtins at once
}
