package perfmap_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/symreplay/symreplay/perfmap"
)

// Two snapshots of a JVM's code cache, taken at times 100 and 200.
func ExampleMap() {
	var m perfmap.Map
	for i, text := range []string{
		"1000 40 int A.run()\n2000 40 int B.old()\n",
		"1000 40 int A.run()\n2000 40 int C.young()\n",
	} {
		if err := m.Read("perf-42.map", strings.NewReader(text), perfmap.Time(100*(i+1))); err != nil {
			log.Fatal(err)
		}
	}
	for _, addr := range []uint64{0x1008, 0x2008} {
		match, _ := m.Lookup(addr, 120)
		fmt.Println(match.Name, match.Ambiguous, match.Candidates)
	}
	// Output:
	// int A.run() false []
	// int B.old() true [int C.young() int B.old()]
}

func ExampleMap_Follow() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	file, err := os.Create(filepath.Join(dir, "perf-42.map"))
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()

	var m perfmap.Map
	follower := m.Follow(file.Name(), perfmap.FollowOptions{})
	defer follower.Close()
	for _, name := range []string{"first", "second"} {
		if err := perfmap.NewWriter(file).Write(perfmap.Entry{Start: 0x1000, Size: 64, Name: name}); err != nil {
			log.Fatal(err)
		}
		if _, err := follower.Poll(); err != nil {
			log.Fatal(err)
		}
		match, _ := m.Lookup(0x1008, perfmap.Now())
		fmt.Println(match.Name)
	}
	// Output:
	// first
	// second
}

// A JIT announces a function and moves it, and a profiler reads that back.
func ExampleDump() {
	file, err := os.CreateTemp("", "jit-*.dump")
	if err != nil {
		log.Fatal(err)
	}
	defer os.Remove(file.Name())
	w, err := perfmap.NewDumpWriter(file, perfmap.Header{PID: os.Getpid()})
	if err != nil {
		log.Fatal(err)
	}
	code, err := w.Load(perfmap.Load{
		Time: 100, Addr: 0x1000, Name: "parse", Bytes: make([]byte, 64),
		Lines: []perfmap.Line{{Offset: 0, File: "parse.src", Line: 7}},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := w.Move(200, code, 0x2000); err != nil {
		log.Fatal(err)
	}

	if _, err := file.Seek(0, 0); err != nil {
		log.Fatal(err)
	}
	var dump perfmap.Dump
	defer dump.Close()
	if err := dump.Read(file); err != nil {
		log.Fatal(err)
	}
	match, _ := dump.Lookup(0x2008, 250)
	fmt.Println(match.Name, match.Code.LineAt(0x2008-match.Start).Line)
	// Output: parse 7
}

func ExampleDiff() {
	before := []perfmap.Entry{{Start: 0x1000, Size: 64, Name: "parse"}}
	after := []perfmap.Entry{{Start: 0x2000, Size: 64, Name: "parse"}}
	for _, c := range perfmap.Diff(before, after) {
		fmt.Printf("%s %s to %#x\n", c.Before.Name, c.Kind, c.After.Start)
	}
	// Output: parse moved to 0x2000
}

func ExampleParseName() {
	name := perfmap.ParseName("JS:*total /srv/cart.js:12:5")
	fmt.Println(name.Function, name.File, name.Line, name.Tier)
	// Output: total /srv/cart.js 12 turbofan
}
