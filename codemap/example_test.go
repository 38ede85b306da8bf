package codemap_test

import (
	"errors"
	"fmt"

	"github.com/symreplay/symreplay/codemap"
)

func Example() {
	var m codemap.Map[string]
	err := errors.Join(
		m.Load(100, 0x1000, 64, "parse"),
		m.Move(200, 0x1000, 0x2000),
		m.Load(300, 0x1000, 32, "render"),
	)
	if err != nil {
		fmt.Println(err)
	}
	for _, t := range []codemap.Time{150, 250, 350} {
		code, ok := m.Lookup(0x1008, t)
		fmt.Printf("%d: %q %v\n", t, code.Value, ok)
	}
	for _, lifetime := range m.History(0x2000, 0) {
		fmt.Printf("%s at %#x from %d\n", lifetime.Value, lifetime.Start, lifetime.Born)
	}
	// Output:
	// 150: "parse" true
	// 250: "" false
	// 350: "render" true
	// parse at 0x1000 from 100
	// parse at 0x2000 from 200
}

// Profiling began after the code was compiled, so its first event is a move. A
// later list of the code that exists names it.
func ExampleMap_Identify() {
	var m codemap.Map[string]
	err := m.Move(100, 0x1000, 0x2000)
	if errors.Is(err, codemap.ErrNoCode) {
		err = m.MoveUnknown(100, 0x1000, 0x2000, 0, "")
	}
	if err := errors.Join(err, m.Move(200, 0x2000, 0x3000), m.Identify(300, 0x3000, 64, "parse")); err != nil {
		fmt.Println(err)
	}
	code, _ := m.Lookup(0x2010, 150)
	fmt.Println(code.Value, code.Inferred)
	// Output: parse true
}
