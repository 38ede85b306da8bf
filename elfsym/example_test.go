package elfsym_test

import (
	"fmt"
	"log"

	"github.com/symreplay/symreplay/elfsym"
)

func ExampleFile_Lookup() {
	f, err := elfsym.Open("testdata/symbols/x86_64.so")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = f.Close() }()

	buf := make([]elfsym.Frame, 16)
	for _, addr := range []uint64{0x6e4, 0x624, 0x5e4} {
		res := f.Lookup(addr, buf)
		if len(res.Frames) == 0 {
			fmt.Printf("%#x: %s, %s\n", addr, res.Reason, res.Region)
			continue
		}
		fmt.Printf("%#x: %s, size inferred: %v\n", addr, res.Frames[0].Function, res.SizeInferred)
	}
	// Output:
	// 0x6e4: geo::area(int), size inferred: false
	// 0x624: no_size, size inferred: true
	// 0x5e4: gap, between first and local_one
}

func ExampleFile_Audit() {
	f, err := elfsym.Open("testdata/symbols/thumb.so")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = f.Close() }()

	audit, err := f.Audit()
	if err != nil {
		log.Print(err)
		return
	}
	for _, s := range audit.Sizeless {
		fmt.Println(s.Symbol, "lacks .size, and may have", s.End-s.Start, "bytes")
	}
	// Output: no_size lacks .size, and may have 12 bytes
}
