package page

import (
	"cmp"
	"strconv"

	"github.com/symreplay/symreplay/internal/runtimes"
	"github.com/symreplay/symreplay/internal/text"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

// labelWidth is the length past which a box's label loses its template arguments
// and parameters.
const labelWidth = 60

// maxCandidates is how many other names a frame's details give.
const maxCandidates = 4

// A function is what the boxes of a flame graph are merged by. A miss is one too,
// and so is the missing outer part of a stack.
type function struct {
	Name   string `json:"name"`
	Label  string `json:"label,omitempty"` // if shorter
	Bare   string `json:"bare,omitempty"`  // a JIT's name without its tier and place
	Module string `json:"module,omitempty"`
	Place  string `json:"place,omitempty"`
	// Kind is an Origin's name, "unnamed" or "incomplete".
	Kind string `json:"kind"`
}

// A frame is one way in which a function was seen.
type frame struct {
	Function    int      `json:"fn"`
	File        string   `json:"file,omitempty"`
	Tier        string   `json:"tier,omitempty"`
	Inlined     bool     `json:"inlined,omitempty"`
	Interpreter bool     `json:"interpreter,omitempty"`
	Doubts      []int    `json:"doubts,omitempty"`
	Candidates  []string `json:"candidates,omitempty"`
}

// A doubt is a reason, a flag or a stop, with its remedy.
type doubt struct {
	// Kind is "unnamed", "name", "caller" or "incomplete".
	Kind   string `json:"kind"`
	Word   string `json:"word"`
	Remedy string `json:"remedy"`

	reason symbolize.Reason
	flag   symbolize.Flags
	stop   unwind.Stop
}

type frameKey struct {
	name, module, file, tier string // of a miss, the name is its region
	reason                   symbolize.Reason
	line                     int
	flags                    symbolize.Flags
	origin                   symbolize.Origin
	stop                     unwind.Stop
	inlined, interpreter     bool
}

// names numbers the functions, frames and doubts.
type names struct {
	tiers     symbolize.Tiers
	functions table[function, function]
	frames    table[frameKey, frame]
	doubts    table[doubt, doubt]
	// last is the previous stack. Most of the next is the same, and its strings
	// then compare by pointer.
	last []lastFrame
}

type lastFrame struct {
	key   frameKey
	frame int32
}

// frame returns the number of a result's frame i, or of its miss. The depth is its
// distance from the stack's outer end.
func (n *names) frame(res *symbolize.Result, i int, interpreter bool, depth int) int32 {
	key := frameKey{module: res.Module, origin: res.Origin, flags: res.Flags, interpreter: interpreter}
	if len(res.Frames) == 0 {
		key.reason, key.name = cmp.Or(res.Reason, symbolize.ReasonUnmapped), res.Region
	} else {
		f := &res.Frames[i]
		key.name, key.file, key.tier, key.inlined = f.Function, f.File, f.Tier, i < len(res.Frames)-1
		if key.inlined {
			key.flags &^= symbolize.FlagCallerInferred // it is said of the step to the address, once
		} else if generated(res) && f.Function != f.Symbol {
			key.line = f.Line // a V8 log's names are bare, and this is where they are defined
		}
	}
	for len(n.last) <= depth {
		n.last = append(n.last, lastFrame{frame: -1})
	}
	last := &n.last[depth]
	if last.frame < 0 || last.key != key {
		*last = lastFrame{key, int32(n.frames.of(key, func() frame { return n.newFrame(key, res, i) }))}
	}
	return last.frame
}

func generated(res *symbolize.Result) bool {
	return res.Origin == symbolize.OriginJIT || res.Origin == symbolize.OriginBuiltin
}

func (n *names) newFrame(key frameKey, res *symbolize.Result, i int) frame {
	fr := frame{File: text.Printable(key.file), Tier: text.Printable(key.tier), Inlined: key.inlined, Interpreter: key.interpreter}
	if len(res.Frames) == 0 {
		fr.Function, fr.Doubts = n.function(missOf(key, res)), []int{n.doubt(doubt{Kind: "unnamed", Word: string(key.reason), reason: key.reason})}
		key.flags &= symbolize.FlagCallerInferred
	} else {
		fr.Function = n.function(n.functionOf(key, res, &res.Frames[i]))
	}
	for rest := key.flags; rest != 0; rest &= rest - 1 {
		d := doubt{Kind: "name", Word: (rest & -rest).String(), flag: rest & -rest}
		if d.flag == symbolize.FlagCallerInferred {
			d.Kind = "caller"
		}
		fr.Doubts = append(fr.Doubts, n.doubt(d))
	}
	for _, name := range res.Candidates {
		if name != key.name && len(fr.Candidates) < maxCandidates {
			fr.Candidates = append(fr.Candidates, text.Printable(name))
		}
	}
	return fr
}

func missOf(key frameKey, res *symbolize.Result) function {
	fn := function{Name: "[" + string(key.reason) + "]", Module: key.module, Place: key.name, Kind: "unnamed"}
	if key.module != "" {
		fn.Name = "[" + string(key.reason) + " in " + text.BaseName(key.module) + "]"
	}
	if res.Err != nil && fn.Place == "" {
		fn.Place = res.Err.Error()
	}
	return fn
}

// functionOf tells functions apart as a Tally does.
func (n *names) functionOf(key frameKey, res *symbolize.Result, f *symbolize.Frame) function {
	fn := function{Name: f.Function, Module: key.module, Kind: cmp.Or(key.origin.String(), "native")}
	if generated(res) && n.tiers != symbolize.TiersAsNamed {
		if name, asWritten := runtimes.Merged(f.Function, f.Symbol); asWritten {
			fn.Name, key.file, key.line = name.Function, name.File, name.Line
		}
	}
	if key.line != 0 {
		fn.Place = key.file + ":" + strconv.Itoa(key.line)
	}
	if fn.Name == runtimes.Anonymous && fn.Place != "" {
		fn.Name += " " + text.BaseName(fn.Place)
	}
	if n.tiers == symbolize.TiersApart && f.Tier != "" {
		fn.Name += " (" + f.Tier + ")"
	}
	return fn
}

func (n *names) function(fn function) int {
	return n.functions.of(fn, func() function {
		fn.Name, fn.Module, fn.Place = text.Printable(fn.Name), text.Printable(fn.Module), text.Printable(fn.Place)
		if label := text.Shorten(fn.Name, labelWidth); label != fn.Name {
			fn.Label = label
		}
		if fn.Kind == symbolize.OriginJIT.String() {
			fn.Bare = bareName(fn.Name)
		}
		return fn
	})
}

func bareName(written string) string {
	name, _ := runtimes.Merged(written, written)
	if name.Function == runtimes.Anonymous {
		return written
	}
	return name.Function
}

func (n *names) doubt(d doubt) int { return n.doubts.of(d, func() doubt { return d }) }

// advised returns the doubts with the remedies that a report gives.
func (n *names) advised(r symbolize.Remedies) (doubts []doubt) {
	for _, d := range n.doubts.list {
		remedy := cmp.Or(d.Remedy, r.Reasons[d.reason], r.Callers[d.reason], r.Flags[d.flag], r.Stops[d.stop], (&symbolize.Result{Reason: d.reason}).Remedy())
		doubts = append(doubts, doubt{Kind: d.Kind, Word: text.Printable(d.Word), Remedy: text.Printable(remedy)})
	}
	return doubts
}

// stop returns the frame that stands for the missing outer part of a stack.
func (n *names) stop(stop unwind.Stop) int32 {
	return int32(n.frames.of(frameKey{stop: stop}, func() frame {
		return n.gap("[incomplete: "+stop.String()+"]", doubt{Word: stop.String(), stop: stop})
	}))
}

// leftOut returns the frame that stands for the callers that prune drops.
func (n *names) leftOut() int32 {
	return int32(n.frames.of(frameKey{line: -1}, func() frame {
		return n.gap("[rare callers]", doubt{Word: "left out", Remedy: "these stacks are too rare to fit in the page; convert a part, with --from, --until or --thread"})
	}))
}

func (n *names) gap(name string, d doubt) frame {
	d.Kind = "incomplete"
	return frame{Function: n.function(function{Name: name, Kind: d.Kind}), Doubts: []int{n.doubt(d)}}
}
