package symbolize_test

import (
	"context"
	"fmt"
	"log"

	"github.com/symreplay/symreplay/symbolize"
)

// A profiler says what was mapped when, and can then ask about any moment.
func ExampleProcess() {
	files := symbolize.NewFiles(symbolize.NewDirFinder("../elfsym/testdata/debugfile"))
	defer files.Close()
	process := symbolize.NewProcess(files)

	const base = 0x7f0000000000
	process.Map(100, symbolize.Mapping{Start: base, End: base + 0x1000, File: symbolize.FileID{Path: "/id.so"}})
	process.Map(200, symbolize.Mapping{Start: base, End: base + 0x1000, File: symbolize.FileID{Path: "/next.so"}})

	for _, sampled := range []symbolize.Time{50, 150, 250} {
		res, err := process.Lookup(context.Background(), symbolize.Query{Addr: base + 0x21a, Time: sampled})
		if err != nil {
			log.Fatal(err)
		}
		if len(res.Frames) == 0 {
			fmt.Println(sampled, "unnamed:", res.Reason)
		} else {
			fmt.Println(sampled, res.Frames[0].Function, "in", res.Module)
		}
	}
	// Output:
	// 50 unnamed: unmapped
	// 150 hidden in /id.so
	// 250 unnamed: no-file
}

// A Resolver of one's own can stand behind any other.
func ExampleChain() {
	elf, err := symbolize.OpenELF("../elfsym/testdata/debugfile/id.so")
	if err != nil {
		log.Fatal(err)
	}
	defer elf.Close()
	rom := symbolize.ResolverFunc(func(_ context.Context, q symbolize.Query) (symbolize.Result, error) {
		if q.Return {
			q.Addr--
		}
		if q.Addr>>16 != 0xffff {
			return symbolize.Result{Reason: symbolize.ReasonUnmapped}, nil
		}
		return symbolize.Result{Frames: append(q.Buf[:0], symbolize.Frame{Function: "boot_rom"})}, nil
	})

	both := symbolize.Chain(elf, rom)
	for _, addr := range []uint64{0x21a, 0xffff0040} {
		res, _ := both.Lookup(context.Background(), symbolize.Query{Addr: addr})
		fmt.Println(res.Frames[0].Function)
	}
	// Output:
	// hidden
	// boot_rom
}

// Samples usually come from a Recording's Next.
func ExampleTally() {
	in := func(function string) symbolize.Location {
		return symbolize.Location{Result: symbolize.Result{Frames: []symbolize.Frame{{Function: function}}}}
	}
	unnamed := symbolize.Location{Result: symbolize.Result{Reason: symbolize.ReasonStripped}}

	var tally symbolize.Tally
	tally.Add(&symbolize.Sample{Stack: []symbolize.Location{in("parse"), in("main")}})
	tally.Add(&symbolize.Sample{Stack: []symbolize.Location{unnamed, in("main")}})

	report := tally.Report()
	fmt.Println(report.Samples, "samples,", report.Named, "named,", report.Missed)
	for _, f := range report.Functions {
		fmt.Println(f.Function, "self", f.Self, "total", f.Total)
	}
	// Output:
	// 2 samples, 1 named, map[stripped:1]
	// parse self 1 total 1
	// main self 0 total 2
}

func ExampleOpenPID() {
	live, err := symbolize.OpenPID(4242)
	if err != nil {
		log.Fatal(err) // it says which permission is lacking, if that is the cause
	}
	defer live.Close()
	res, err := live.Lookup(context.Background(), symbolize.Query{Addr: 0x7f3a10002040, Return: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.Frames, res.Reason)
}

// A profiler that meets the same addresses again and again has each named once, and
// keeps its own work under the LocationID.
func ExampleNamer() {
	files := symbolize.NewFiles(symbolize.NewDirFinder("../elfsym/testdata/debugfile"))
	defer files.Close()
	namer := symbolize.NewNamer()

	var sample symbolize.Sample
	seen := map[symbolize.LocationID]int{}
	for _, base := range []uint64{0x7f0000000000, 0x7e0000000000} {
		process := symbolize.NewProcess(files)
		process.Map(100, symbolize.Mapping{Start: base, End: base + 0x1000, File: symbolize.FileID{Path: "/id.so"}})
		stack := []symbolize.Site{{Addr: base + 0x21a}}
		if err := namer.Name(context.Background(), process, 150, stack); err != nil {
			log.Fatal(err)
		}
		sample.SetStack(stack)
		id := sample.IDs()[0]
		seen[id]++
		fmt.Printf("%#x %s %d\n", sample.Stack[0].Addr, sample.Stack[0].Frames[0].Function, seen[id])
	}
	// Output:
	// 0x7f000000021a hidden 1
	// 0x7e000000021a hidden 2
}
