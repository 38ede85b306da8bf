package sample

import (
	"fmt"
	"slices"

	"github.com/symreplay/symreplay/internal/runtimes"
)

const (
	// After the first allLookedAt samples, one in lookEvery stands for the rest.
	allLookedAt, lookEvery = 1024, 16
	// An interpreter is worth a note if it is in one of noteShare samples, and in noteLeast.
	noteShare, noteLeast = 20, 5
)

// Interpreters notices a recording in which an interpreter ran without writing a map.
// Every address then has a sure name, and none is of the script. The zero value is ready.
type Interpreters struct {
	samples int64
	// modules has nil for a file that is no interpreter.
	modules map[string]*runtimes.Runtime
	hidden  map[*runtimes.Runtime]int64
	stack   Stack
}

// Add looks at a sample. hasMap says that its process has a JIT map.
func (in *Interpreters) Add(s *Sample, hasMap bool) {
	in.samples++
	weight := int64(1)
	if in.samples > allLookedAt {
		weight = lookEvery
	}
	if hasMap || in.samples%weight != 0 {
		return
	}
	if in.modules == nil {
		in.modules, in.hidden = map[string]*runtimes.Runtime{}, map[*runtimes.Runtime]int64{}
	}
	in.stack.Read(s)
	for i := range in.stack.Len() {
		module := in.stack.Module(i)
		if i > 0 && module == in.stack.Module(i-1) {
			continue
		}
		runtime, known := in.modules[module]
		if !known {
			if r := runtimes.OfBinary(module); runtimes.HiddenScriptRemedy(r) != "" {
				runtime = r
			}
			in.modules[module] = runtime
		}
		if runtime != nil {
			in.hidden[runtime] += weight
			return
		}
	}
}

// Notes returns a note for each such interpreter, in the form of Summary.Notes.
func (in *Interpreters) Notes() (notes []string) {
	for runtime, samples := range in.hidden {
		if samples >= max(in.samples/noteShare, noteLeast) {
			notes = append(notes, fmt.Sprintf("%s ran without a map of its code, so its samples show the interpreter's C functions and none of the script's. %s",
				runtime.Name, runtimes.HiddenScriptRemedy(runtime)))
		}
	}
	slices.Sort(notes)
	return notes
}
