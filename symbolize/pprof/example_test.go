package pprof_test

import (
	"context"
	"log"
	"os"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/pprof"
)

// Name a profile that was recorded elsewhere, from that machine's files.
func ExampleSymbolize() {
	err := pprof.Symbolize(context.Background(), os.Stdout, "standard input", os.Stdin, symbolize.WithRoot("/srv/images/v42"))
	if err != nil {
		log.Fatal(err)
	}
}

// Turn any recording into folded stacks.
func ExampleProfile_AddAll() {
	rec, err := pprof.Open("cpu.pb.gz")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = rec.Close() }()
	var p pprof.Profile
	if err := p.AddAll(context.Background(), rec); err != nil {
		log.Fatal(err)
	}
	if err := p.WriteFolded(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// A profiler adds its own samples.
func ExampleProfile() {
	var p pprof.Profile
	p.Add(&symbolize.Sample{Thread: "server", Count: 3, Stack: []symbolize.Location{
		{Addr: 0x7f10, Result: symbolize.Result{Reason: symbolize.ReasonNoFile, Module: "/usr/lib/libssl.so.3"}},
		{Addr: 0x4020, Return: true, Result: symbolize.Result{Frames: []symbolize.Frame{{Function: "main"}}}},
	}})
	if err := p.WriteFolded(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output: server;main;[no-file in libssl.so.3] 3
}
