package jit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/symreplay/symreplay/internal/model"
)

// A source is one thing that names a program's generated code, with what is known about
// its use for that program.
type source struct {
	file     *JIT           // either this
	resolver model.Resolver // or this
	// isRuntime says that resolver is a Runtime.
	isRuntime bool

	// inherited marks an ancestor's source. What that recorded after the fork did not
	// happen in this process.
	inherited bool
	forked    moment

	// untimed says that the program's samples have no times, whatever a query gives.
	untimed bool
	// foreign says that the file may be another process's.
	foreign bool
	// awaited says that the program may never write the file.
	awaited bool
	// steady says that the file is a lone snapshot that held throughout.
	steady bool
	// mayBeRegExp, unless it is nil, has the starts of the only lines of a map of V8's
	// functions under which a regular expression may have been sampled.
	mayBeRegExp map[uint64]bool
}

// Sources holds a program's sources in the order in which they are asked: its own before
// its ancestors', a Runtime before files, and files with times before perf maps. Otherwise
// they keep the order in which they came. A list is never changed.
type Sources []source

// With returns the list with one more Resolver. If that is a list itself, it adds each.
func (list Sources) With(r model.Resolver) Sources {
	switch r := r.(type) {
	case *Given:
		return list.With(r.Sources)
	case Sources:
		for _, s := range r {
			list = list.with(s)
		}
		return list
	case *JIT:
		return list.with(source{file: r})
	}
	return list.with(source{resolver: r})
}

func (list Sources) with(added source) Sources {
	at := slices.IndexFunc(list, func(s source) bool {
		if s.inherited != added.inherited {
			return s.inherited
		}
		return added.isRuntime || added.file != nil && added.file.dump != nil && s.isPerfMap()
	})
	if at < 0 {
		at = len(list)
	}
	return slices.Insert(slices.Clone(list), at, added)
}

// Inherited returns the list of a child that is forked at t; zero if that is not known.
func (list Sources) Inherited(t model.Time) Sources {
	// A Runtime reads the parent's memory.
	list = slices.DeleteFunc(slices.Clone(list), func(s source) bool { return s.isRuntime })
	for i := range list {
		if s := &list[i]; !s.inherited {
			s.inherited, s.forked = true, forkMoment(t)
		}
	}
	return list
}

func forkMoment(t model.Time) moment { return momentOf(cmp.Or(t, model.UnknownTime)) }

// when returns the moment to ask the source about, for a query at t.
func (s *source) when(t model.Time) moment {
	switch {
	case s.inherited && (t == 0 || t >= s.forked.from):
		return s.forked
	case s.untimed:
		return anyMoment
	}
	return momentOf(t)
}

func (s *source) isPerfMap() bool { return s.file != nil && s.file.dump == nil }

// sameProcess reports whether one process wrote both sources.
func (s *source) sameProcess(other *source) bool {
	return s.inherited == other.inherited && s.forked == other.forked
}

// find sets f to what the source's file has, with the flags that the recording calls for.
func (s *source) find(f *finding, addr uint64, t model.Time) {
	when := s.when(t)
	if s.steady {
		when = moment{} // the snapshot's own
	}
	*f = finding{}
	s.file.find(f, addr, when)
	if f.found && f.Incomplete && s.mayBeRegExp != nil && !s.mayBeRegExp[f.Start] {
		f.Incomplete = false
	}
	if s.foreign {
		f.flags |= model.FlagUnverified
	}
}

// choose returns the source that answers for an address, and for a file sets f. If none
// has a name, it returns the first file, whose miss f then is, or nil. ask is called for a
// source that is no file, and reports whether that has answered.
//
// A file with times knows better than its process's perf map, also where it had nothing
// at that time. So the map answers only where the file never has code, or lacks records.
func (list Sources) choose(f *finding, addr uint64, t model.Time, ask func(*source, model.Time) bool) *source {
	var (
		best *source
		next finding
		// complete is the last file with times that lacks no record of the moment.
		complete *source
	)
	for i := range list {
		s := &list[i]
		if s.file == nil {
			if ask(s, s.when(t).to) {
				return s
			}
			continue
		}
		if s.isPerfMap() && complete != nil && complete.sameProcess(s) && list[:i].hadCodeAt(addr, s) {
			continue
		}
		s.find(&next, addr, t)
		switch {
		case best == nil:
			best, *f = s, next
		case s.confirms(f, &next, best, addr, t):
			// The first lacks records, but it has the times, the lines and the instructions.
			f.Incomplete, f.flags = false, f.flags|next.flags
			return best
		case next.found && (!f.found || !next.Incomplete), !f.found && f.Incomplete && s.isPerfMap() && s.file.size() > 0:
			best, *f = s, next
		}
		switch {
		case next.Incomplete:
		case next.found:
			if s.file.compileLog && best == s {
				list[i+1:].doubtUnderStub(f, s.file, addr)
			}
			return best
		case s.file.dump != nil:
			complete = s
		}
	}
	return best
}

// confirms reports whether a perf map, which has own at the address, shows that nothing
// replaced the code that an incomplete file has there.
func (s *source) confirms(doubted, own *finding, file *source, addr uint64, t model.Time) bool {
	switch when := s.when(t); {
	case !doubted.found || !own.found || own.Incomplete || own.Inferred || !s.sameProcess(file):
		return false
	case !own.Ambiguous:
		return own.Entry == doubted.Entry
	default:
		return s.isPerfMap() && when.exact() && !file.file.mismatch.Load() && s.file.perfMap.IsNewest(doubted.Entry, addr, when.to)
	}
}

// hadCodeAt reports whether a file with times, of the process that wrote a perf map, has
// code at an address at any time.
func (list Sources) hadCodeAt(addr uint64, perfMap *source) bool {
	for i := range list {
		if s := &list[i]; s.file != nil && s.file.dump != nil && s.sameProcess(perfMap) {
			if _, ok := s.file.dump.LookupBetween(addr, 0, 0); ok {
				return true
			}
		}
	}
	return false
}

// Lookup names a process address as of q.Time.
func (list Sources) Lookup(ctx context.Context, q model.Query) (res model.Result, err error) {
	if err := ctx.Err(); err != nil {
		return res, err
	}
	if len(list) == 1 && list[0].usesKeptAnswers() {
		return list[0].lookupKept(ctx, q)
	}
	addr := model.Inside(&q)
	if len(list) > 0 && list[0].isOwnFile() && list[0].file.lookupSure(&res, addr, &q) {
		return res, nil // No later source is asked about code that the first is sure of.
	}
	var f finding
	chosen := list.choose(&f, addr, q.Time, func(other *source, t model.Time) bool {
		var got model.Result
		got, err = other.lookup(ctx, model.Query{Addr: addr, Time: t, Buf: q.Buf})
		answered := err != nil || len(got.Frames) > 0 || got.Reason == model.ReasonUnknownMove
		if answered || other == &list[0] {
			res = got
		}
		return answered
	})
	switch {
	case err != nil:
		return model.Result{}, err
	case chosen == nil || chosen.file == nil:
	case f.found || list[0].file != nil || list[0].isRuntime && res.Err == nil:
		res = model.Result{}
		chosen.file.describe(&res, &f, addr, q.Buf)
	}
	if len(res.Frames) == 0 {
		list.explainMiss(&res)
	}
	return res, nil
}

// isOwnFile reports whether the source is a file whose answers hold as they are.
func (s *source) isOwnFile() bool { return s.file != nil && !s.inherited && !s.untimed && !s.foreign }

// usesKeptAnswers reports whether the source is a lone perf map whose own answers hold.
func (s *source) usesKeptAnswers() bool {
	return s.file != nil && s.file.kept != nil && s.mayBeRegExp == nil
}

func (s *source) lookupKept(ctx context.Context, q model.Query) (model.Result, error) {
	if s.steady {
		q.Time = 0
	} else if s.inherited || s.untimed || q.Time == model.UnknownTime {
		q.Time = 1 // a map without times answers alike for every moment
	}
	res, err := s.file.Lookup(ctx, q)
	if s.foreign && len(res.Frames) > 0 {
		res.Flags |= model.FlagUnverified
	}
	return res, err
}

// lookup asks a source that is no file. A caller's own Resolver knows of no time that is
// unknown, so it is asked for the latest state, which may not be the sample's.
func (s *source) lookup(ctx context.Context, q model.Query) (model.Result, error) {
	unknown := q.Time == model.UnknownTime && !s.isRuntime
	if unknown {
		q.Time = 0
	}
	res, err := s.resolver.Lookup(ctx, q)
	if len(res.Frames) > 0 {
		res.Origin = cmp.Or(res.Origin, model.OriginJIT)
		if unknown {
			res.Flags |= model.FlagClockMismatch
		}
	}
	return res, err
}

func (list Sources) explainMiss(res *model.Result) {
	written := func(s source) bool { return !s.awaited || s.file.size() > 0 }
	switch {
	case !slices.ContainsFunc(list, written):
		*res = model.Result{Reason: model.ReasonNoJITMap}
	case res.Reason == "" || res.Reason == model.ReasonUnmapped:
		res.Reason = model.ReasonNotInJITMap
	case errors.Is(res.Err, errNotInLog) && slices.ContainsFunc(list, func(s source) bool { return s.isPerfMap() && written(s) }):
		res.Err = errNotInLogOrMap
	}
}
