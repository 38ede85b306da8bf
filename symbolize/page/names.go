package page

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/symreplay/symreplay/internal/answers"
	"github.com/symreplay/symreplay/internal/function"
	"github.com/symreplay/symreplay/internal/tally"
	"github.com/symreplay/symreplay/internal/text"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

// labelWidth is the length past which a function's label is shortened.
const labelWidth = 80

// maxCandidates is how many other names a frame's details give.
const maxCandidates = 4

// maxFrameValues bounds the memory of names.byValue.
const maxFrameValues = 1 << 19

// An entry is what the boxes of a flame graph are merged by. It is a function, a stretch
// of code without a name, or the missing part of a stack.
type entry struct {
	Name  string `json:"name"`
	Label string `json:"label,omitempty"` // if it is not the name
	// Short has the forms of the name for narrow boxes, longest first.
	Short  []string `json:"short,omitempty"`
	Module string   `json:"module,omitempty"`
	Place  string   `json:"place,omitempty"`
	// Kind is an Origin's name, "unnamed" or "incomplete".
	Kind string `json:"kind"`

	function *function.Function
}

// entryKey has either a function, or the rest.
type entryKey struct {
	function             *function.Function
	name, module, region string
}

// A frame is one way in which an entry was seen.
type frame struct {
	Entry int `json:"fn"`
	// Module is an index into the page's modules, or -1 for a caller that lies in none.
	Module      int      `json:"module"`
	Tier        string   `json:"tier,omitempty"`
	Inlined     bool     `json:"inlined,omitempty"`
	Interpreter bool     `json:"interpreter,omitempty"`
	Doubts      []int    `json:"doubts,omitempty"`
	Candidates  []string `json:"candidates,omitempty"`
}

type frameKey struct {
	entry        int
	module, tier string
	flags        symbolize.Flags
	inlined      bool
	role
}

// A role is what a stack says of an address, beyond its name.
type role struct {
	interpreter bool // it can be folded into a script's function
	sampled     bool // it is no caller; set only where there is no name, since the remedies differ
}

// names numbers the entries, frames, modules and doubts.
type names struct {
	functions function.Table
	entries   table[entryKey, entry]
	frames    table[frameKey, frame]
	modules   table[string, string]
	doubts    table[doubt, doubt]
	byID      answers.Memo[addressFrames]
	// byValue is for samples that a caller has made, whose addresses have no IDs. It is
	// one lookup in the place of four, which saves over a quarter of the time to write the page of BenchmarkMillion.
	byValue map[frameValue]int32
}

// frameValue has all that namedFrame reads of a Result.
type frameValue struct {
	symbolize.Frame
	module  string
	mapping *symbolize.Mapping
	flags   symbolize.Flags
	origin  symbolize.Origin
	outer   bool
	role
}

type addressFrames struct {
	frames []int32
	role
}

// framesOf returns the numbers of an address's frames, innermost first, or that of its
// miss. They are good until the next call.
func (n *names) framesOf(res *symbolize.Result, id answers.ID, r role) []int32 {
	r.sampled = r.sampled && len(res.Frames) == 0
	kept, known := n.byID.At(id)
	if known && kept.role == r {
		return kept.frames
	}
	kept.frames, kept.role = kept.frames[:0], r
	if len(res.Frames) == 0 {
		kept.frames = append(kept.frames, n.missFrame(res, r))
	}
	for i := range res.Frames {
		if id == 0 {
			kept.frames = append(kept.frames, n.frameByValue(res, i, r))
		} else {
			kept.frames = append(kept.frames, n.namedFrame(res, i, r))
		}
	}
	return kept.frames
}

func (n *names) frameByValue(res *symbolize.Result, i int, r role) int32 {
	value := frameValue{res.Frames[i], res.Module, res.Mapping, res.Flags, res.Origin, i == len(res.Frames)-1, r}
	if value.StartLine != 0 { // then the line within the function decides nothing
		value.Line = 0
	}
	number, known := n.byValue[value]
	if !known {
		if n.byValue == nil || len(n.byValue) == maxFrameValues {
			n.byValue = map[frameValue]int32{}
		}
		number = n.namedFrame(res, i, r)
		n.byValue[value] = number
	}
	return number
}

func (n *names) namedFrame(res *symbolize.Result, i int, r role) int32 {
	key := frameKey{n.entryOf(n.functions.Of(res, i)), res.Module, res.Frames[i].Tier, res.Flags, i < len(res.Frames)-1, r}
	if key.inlined {
		key.flags &^= symbolize.FlagCallerInferred // it is said of the step to the address, once
	}
	return int32(n.frames.of(key, func() frame {
		e := &n.entries.list[key.entry]
		e.Module = function.JoinModules(cmp.Or(e.Module, res.Module), res.Module)
		fr := n.newFrame(key)
		for _, name := range res.Candidates {
			if name != res.Frames[i].Function && len(fr.Candidates) < maxCandidates {
				fr.Candidates = append(fr.Candidates, text.Printable(name))
			}
		}
		return fr
	}))
}

func (n *names) entryOf(fn *function.Function) int {
	return n.entries.of(entryKey{function: fn}, func() entry { return entry{Kind: cmp.Or(fn.Origin.String(), "native"), function: fn} })
}

func (n *names) missFrame(res *symbolize.Result, r role) int32 {
	reason := cmp.Or(res.Reason, symbolize.ReasonUnmapped)
	e := n.entries.of(entryKey{name: string(reason), module: res.Module, region: res.Region}, func() entry { return missEntry(reason, res) })
	key := frameKey{entry: e, module: res.Module, flags: res.Flags & symbolize.FlagCallerInferred, role: r}
	return int32(n.frames.of(key, func() frame {
		d := doubt{kind: doubtUnnamedCaller, reason: reason}
		if r.sampled {
			d.kind = doubtUnnamed
		}
		return n.newFrame(key, d)
	}))
}

func missEntry(reason symbolize.Reason, res *symbolize.Result) entry {
	e := entry{Name: "[" + string(reason) + "]", Module: res.Module, Place: res.Region, Kind: "unnamed"}
	if res.Module != "" {
		e.Name = "[" + string(reason) + " in " + text.BaseName(res.Module) + "]"
	}
	if res.Err != nil && e.Place == "" {
		e.Place = res.Err.Error()
	}
	return e
}

func (n *names) newFrame(key frameKey, doubts ...doubt) frame {
	fr := frame{Entry: key.entry, Module: -1, Tier: text.Printable(key.tier), Inlined: key.inlined, Interpreter: key.interpreter}
	module := key.module
	if key.sampled || n.entries.list[key.entry].function != nil {
		module = cmp.Or(module, tally.UnknownModule)
	}
	if module != "" {
		fr.Module = n.modules.of(module, func() string { return text.Printable(module) })
	}
	for _, d := range append(doubts, flagDoubts(key.flags, key.inlined)...) {
		fr.Doubts = append(fr.Doubts, n.doubts.of(d, func() doubt { return d }))
	}
	return fr
}

// stop returns the frame that stands for the missing outer part of a stack.
func (n *names) stop(stop unwind.Stop) int32 {
	return n.gap(stop.String(), func() string { return "[incomplete: " + stop.String() + "]" }, doubt{kind: doubtIncomplete, stop: stop})
}

// leftOut returns the frame that stands for the callers that prune drops.
func (n *names) leftOut() int32 {
	return n.gap("", func() string { return "[rare callers]" }, doubt{kind: doubtIncomplete})
}

func (n *names) gap(why string, name func() string, d doubt) int32 {
	key := frameKey{entry: n.entries.of(entryKey{region: why}, func() entry { return entry{Name: name(), Kind: "incomplete"} })}
	return int32(n.frames.of(key, func() frame { return n.newFrame(key, d) }))
}

// described returns the entries as the page shows them.
func (n *names) described() []entry {
	entries := slices.Clone(n.entries.list)
	inStacks := make([]bool, len(entries))
	for _, fr := range n.frames.list {
		inStacks[fr.Entry] = true
	}
	// Code that never ran is labelled apart, so as not to lengthen the labels of the rest.
	for _, ran := range []bool{true, false} {
		var indexes []int
		var functions []*function.Function
		for i, e := range entries {
			if e.function != nil && inStacks[i] == ran {
				indexes, functions = append(indexes, i), append(functions, e.function)
			}
		}
		for j, label := range function.Labels(functions, labelWidth) {
			entries[indexes[j]].describe(label)
		}
	}
	for i := range entries {
		e := &entries[i]
		e.Name, e.Module, e.Place = text.Printable(e.Name), text.Printable(e.Module), text.Printable(e.Place)
	}
	return entries
}

func (e *entry) describe(label string) {
	fn := e.function
	e.Name, e.Place = text.Printable(fn.Name), fn.File
	if label != e.Name {
		e.Label = label
	}
	withClass, alone := text.OwnName(e.Name)
	e.Short = slices.Compact([]string{e.Name, withClass, alone})[1:]
	for _, number := range []int{fn.Line, fn.Column} {
		if number > 0 && e.Place != "" {
			e.Place += ":" + strconv.Itoa(number)
		}
	}
}
