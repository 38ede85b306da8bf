//go:build linux && (amd64 || arm64)

package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/symreplay/symreplay/perfmap"
)

const (
	rounds   = 4
	slotSize = 64
)

func main() {
	dir := flag.String("dir", os.TempDir(), "where to write jit-PID.dump and perf-PID.map")
	each := flag.Duration("for", 200*time.Millisecond, "how long to run each function in each place")
	flag.Parse()
	if err := run(os.Stdout, *dir, *each); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, dir string, each time.Duration) (err error) {
	profilers, err := newAnnouncer(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, profilers.close()) }()
	heap, err := newHeap((1 + rounds) * slotSize)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, heap.free()) }()

	for round := 1; round <= rounds; round++ {
		f := compile(fmt.Sprintf("count_%d", round))
		// The new function takes the bottom slot, and then moves to one of its own.
		for _, slot := range []int{0, round} {
			addr, err := heap.put(slot*slotSize, f.code)
			if err != nil {
				return err
			}
			if err := profilers.announce(f, addr); err != nil {
				return err
			}
			from := perfmap.Now()
			for started := time.Now(); time.Since(started) < each; {
				call(addr, 100_000)
			}
			fmt.Fprintf(out, "%d %d %#x %s\n", from, perfmap.Now(), addr, f.name)
		}
	}
	return nil
}

type function struct {
	name   string
	code   []byte
	lines  []perfmap.Line
	placed *perfmap.Placed // nil until it has been announced
}

// compile "compiles" this program:
//
//	1  while --n != 0 {}
//	2  return
func compile(name string) *function {
	f := &function{name: name}
	for i, instructions := range []string{loopCode, returnCode} {
		f.lines = append(f.lines, perfmap.Line{Offset: uint32(len(f.code)), File: name + ".count", Line: uint32(i + 1)})
		f.code = append(f.code, instructions...)
	}
	return f
}
