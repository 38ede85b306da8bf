package tally

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/runtimes"
	"github.com/symreplay/symreplay/internal/sample"
	"github.com/symreplay/symreplay/unwind"
)

// An Advisor finds the remedies for a recording's misses, flags and stops. It
// learns each process's runtime from the samples, so that it can name that
// runtime's own options. The zero Advisor is ready, and is for one goroutine at a
// time.
type Advisor struct {
	processes map[int]*runtimes.Runtime
	binaries  map[string]*runtimes.Runtime // nil for a file that is no runtime's
	// goProcesses holds those that have run Go's code, and lastGo is the latest of them.
	goProcesses map[int]bool
	lastGo      int
	// lastMapping is that of the latest sampled address, in the process lastPID.
	lastMapping *model.Mapping
	lastPID     int
	stack       sample.Stack

	reasons, callers remedyCounts[model.Reason]
	flags            remedyCounts[model.Flags]
	stops            remedyCounts[unwind.Stop]
}

// Remedies says what to do about each thing that an Advisor has seen, as
// Result.Remedy does. One that needs no advice has no entry.
type Remedies struct {
	// Reasons is for sampled addresses without a name. Callers is for callers
	// without one, and does not repeat Reasons.
	Reasons, Callers map[model.Reason]string
	// Flags has an entry for each single flag.
	Flags map[model.Flags]string
	Stops map[unwind.Stop]string
}

// Add looks at a sample. For one with nothing amiss it costs a pass over the stack.
func (a *Advisor) Add(s *sample.Sample) {
	if a.processes == nil {
		a.processes, a.binaries = map[int]*runtimes.Runtime{}, map[string]*runtimes.Runtime{}
		a.goProcesses = map[int]bool{}
		a.reasons, a.callers, a.flags, a.stops = remedyCounts[model.Reason]{}, remedyCounts[model.Reason]{}, remedyCounts[model.Flags]{}, remedyCounts[unwind.Stop]{}
	}
	a.stack.Read(s)
	if a.stack.Len() > 0 {
		// A file's mapping stands for its module, which may be a wait for memory away.
		if at := a.stack.Brief(0); !a.stack.Plain || at.Mapping() == nil || at.Mapping() != a.lastMapping || s.PID != a.lastPID {
			a.learn(s.PID, a.stack.Module(0))
			a.lastPID, a.lastMapping = s.PID, at.Mapping()
		}
	}
	if s.PID != a.lastGo && sample.IsOfGo(&a.stack) {
		a.goProcesses[s.PID], a.lastGo = true, s.PID
	}
	amiss := s.Stop != 0 && s.Stop != unwind.StopEnd
	for i := 0; !a.stack.Plain && !amiss && i < a.stack.Len(); i++ {
		at := a.stack.Brief(i)
		amiss = !at.Named() || at.AllFlags() != 0
	}
	if amiss {
		sample.ExpandStack(s)
		a.addRemedies(s)
	}
}

func (a *Advisor) addRemedies(s *sample.Sample) {
	var flagsSeen model.Flags
	callerSeen := false
	for i := range s.Stack {
		at := &s.Stack[i].Result
		switch {
		case len(at.Frames) > 0:
		case i == 0 && (at.Reason != model.ReasonUnmapped || at.Region == ""): // a stretch that its reader describes needs no advice
			a.reasons.add(at.Reason, model.MissRemedy(at, a.runtimeFor(s, at)))
		case i > 0 && !callerSeen:
			callerSeen = true
			a.callers.add(cmp.Or(at.Reason, model.ReasonUnmapped), a.callerRemedy(s, i))
		}
		for rest := at.Flags &^ flagsSeen; rest != 0; rest &= rest - 1 {
			flag, doubted := rest&-rest, at
			if flag == model.FlagCallerInferred && i > 0 {
				doubted = &s.Stack[i-1].Result // the step out of it was the guess
			}
			runtime, remedy := model.RuntimeOf(doubted, a.runtimeFor(s, doubted)), ""
			if flag == model.FlagCallerInferred {
				remedy = sample.GapRemedy(s, i, runtime)
			}
			if remedy == "" {
				remedy = model.FlagRemedy(doubted, flag, runtime)
			}
			a.flags.add(flag, remedy)
		}
		flagsSeen |= at.Flags
	}
	if s.Stop == unwind.StopNoFramePointer && a.goProcesses[s.PID] && sample.EndsInC(s) {
		a.stops.add(s.Stop, sample.RemedyDeadInCgo)
	} else if s.Stop != 0 && s.Stop != unwind.StopEnd {
		a.stops.add(s.Stop, sample.StopRemedy(s, a.processes[s.PID]))
	}
}

// callerRemedy is for a caller without a name. The kernel follows frame pointers
// into anything, so one where nothing is mapped blames the function that it called.
func (a *Advisor) callerRemedy(s *sample.Sample, i int) string {
	at, callee := &s.Stack[i].Result, &s.Stack[i-1].Result
	switch {
	case at.Reason != model.ReasonUnmapped:
		return model.MissRemedy(at, a.runtimeFor(s, at))
	case s.Stop != 0:
		return "" // the stop has the remedy
	case model.InJITCode(callee) && model.RemediesOf(a.runtimeFor(s, callee)).StrayCaller != "":
		return a.runtimeFor(s, callee).StrayCaller
	}
	return remedyBadChain
}

// learn notes the process's runtime, if the address is in one's binary.
func (a *Advisor) learn(pid int, module string) {
	runtime, known := a.binaries[module]
	if !known {
		runtime = runtimes.OfBinary(module)
		if runtime == nil && runtimes.IsAndroidModule(module) {
			runtime = runtimes.ART
		}
		a.binaries[module] = runtime
	}
	if runtime != nil {
		a.processes[pid] = runtime
	}
}

// runtimeFor returns the runtime of a sample's process if at needs it. Until that
// is known it searches the whole stack.
func (a *Advisor) runtimeFor(s *sample.Sample, at *model.Result) *runtimes.Runtime {
	if !model.InJITCode(at) {
		return nil
	}
	for i := 0; i < len(s.Stack) && a.processes[s.PID] == nil; i++ {
		if own := model.RuntimeOf(&s.Stack[i].Result, nil); own != nil {
			a.processes[s.PID] = own
		} else {
			a.learn(s.PID, s.Stack[i].Module)
		}
	}
	return a.processes[s.PID]
}

// Remedies returns the advice for the samples so far, of the recording that sum
// describes. Where one reason, flag or stop had several causes, it has the remedy
// for each that is common.
func (a *Advisor) Remedies(sum sample.Summary) Remedies {
	r := Remedies{Reasons: a.reasons.common(), Callers: a.callers.common(), Flags: a.flags.common(), Stops: a.stops.common()}
	switch sum.Format {
	case model.FormatV8Log:
		for _, advice := range []map[model.Reason]string{r.Reasons, r.Callers} {
			replace(advice, model.ReasonNotInJITMap, remedyV8Log)
			replace(advice, model.ReasonUnknownMove, remedyV8Move)
		}
		replace(r.Reasons, model.ReasonUnmapped, remedyV8Addon)
		r.replaceBuildIDAdvice(remedyV8Unverified)
	case model.FormatPprof:
		replace(r.Flags, model.FlagClockMismatch, remedyNoTimes)
		r.replaceBuildIDAdvice(remedyPprofUnverified)
	default:
		if sum.Lost > 0 {
			replace(r.Reasons, model.ReasonUnmapped, remedyLostMapping)
		}
	}
	if sum.Format == model.FormatSampleLog {
		r.adaptToRecord()
	}
	maps.DeleteFunc(r.Callers, func(reason model.Reason, remedy string) bool {
		return r.Reasons[reason] == remedy || reason == model.ReasonUnmapped && sum.Format != model.FormatPerfData
	})
	return r
}

// replace gives a key that has a remedy the one that suits the kind of recording.
func replace[K comparable](advice map[K]string, key K, remedy string) {
	if advice[key] != "" {
		advice[key] = remedy
	}
}

// replaceBuildIDAdvice is for a recording that perf did not make, so that its options do not apply.
func (r *Remedies) replaceBuildIDAdvice(instead string) {
	if remedy, ok := r.Flags[model.FlagUnverified]; ok {
		forPerf := model.FlagRemedy(new(model.Result), model.FlagUnverified, nil)
		r.Flags[model.FlagUnverified] = strings.Replace(remedy, forPerf, instead, 1)
	}
}

// remedyCounts counts, for each reason, flag or stop, the samples that need each remedy.
type remedyCounts[K comparable] map[K]map[string]int

func (c remedyCounts[K]) add(key K, remedy string) {
	if remedy == "" {
		return
	}
	if c[key] == nil {
		c[key] = map[string]int{}
	}
	c[key][remedy]++
}

// common joins, for each key, the few remedies that the most samples need.
func (c remedyCounts[K]) common() map[K]string {
	const most, rarer = 3, 10
	advice := map[K]string{}
	for key, counts := range c {
		remedies := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
			return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
		})
		top := counts[remedies[0]]
		remedies = slices.DeleteFunc(remedies, func(remedy string) bool { return counts[remedy]*rarer < top })
		advice[key] = strings.Join(remedies[:min(len(remedies), most)], ". Elsewhere: ")
	}
	return advice
}

const (
	remedyV8Log           = "V8 does not log all of its code; to name more, run node with --perf-prof, and record with perf record -k mono"
	remedyV8Move          = "V8 moved code there that it had not logged; run node with --nocompact-code-space"
	remedyV8Addon         = "V8 lists only the libraries that are loaded when it starts; load an addon with LD_PRELOAD, or record with perf"
	remedyV8Unverified    = "a V8 log has no build IDs; read it on the machine that made it, before its binaries and scripts change"
	remedyPprofUnverified = "the profile has no build ID for this file; convert it on the machine that made it, before its binaries change"
	remedyNoTimes         = "a pprof profile has no times by which to choose; record with perf record -k mono"
	remedyLostMapping     = "its mapping may be among the lost records; give perf record a larger -m or a lower -F"
	remedyBadChain        = "build with frame pointers, or record with --call-graph dwarf"
)
