// This program prints what the runtime says of addresses all over its own code:
// an offset from main.main, then each frame there, separated by tabs.
package main

import (
	"bufio"
	"os"
	"reflect"
	"runtime"
	"strconv"
)

type pair[T any] struct{ a, b T }

func (p pair[T]) swap() pair[T] { return pair[T]{p.b, p.a} }

type counter int

func (c counter) next() counter { return c*3 + 1 }

// The wrappers of these methods have them inlined.
var keep = []any{new(counter).next, interface{ swap() pair[int] }(&pair[int]{}).swap}

func main() {
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	home := reflect.ValueOf(main).Pointer()
	out.WriteString(runtime.Version() + " " + strconv.Itoa(len(keep)) + "\n")
	for _, step := range []int{-7, 7} {
		for pc := home; runtime.FuncForPC(pc) != nil; pc += uintptr(step) {
			if next := runtime.FuncForPC(pc + 1); next == nil || next.Entry() == pc+1 {
				continue // the runtime would take that for no return address
			}
			line := strconv.Itoa(int(pc - home))
			// A second address makes the runtime add the frames that pc is inlined in.
			frames := runtime.CallersFrames([]uintptr{pc + 1, home + 1})
			for f, more := frames.Next(); more; f, more = frames.Next() {
				line += "\t" + f.Function + " " + f.File + ":" + strconv.Itoa(f.Line)
			}
			out.WriteString(line + "\n")
		}
	}
}
