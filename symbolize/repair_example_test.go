package symbolize_test

import (
	"context"
	"log"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

func ExampleProcess_RepairChain() {
	var (
		process *symbolize.Process // with its mappings
		now     symbolize.Time
		// What an arm64 profiler has sampled.
		pc, x30 uint64
		returns []uint64
	)
	chain := []unwind.Frame{{Addr: pc}}
	for _, ra := range returns {
		chain = append(chain, unwind.Frame{Addr: ra, Return: true})
	}
	regs := unwind.Regs{Arch: unwind.ARM64}
	regs.Set(30, x30)
	chain, err := process.RepairChain(context.Background(), now, &regs, chain)
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range chain {
		log.Println(process.Lookup(context.Background(), symbolize.Query{Addr: f.Addr, Time: now, Return: f.Return}))
	}
}
