package unwind_test

import (
	"encoding/binary"
	"fmt"
	"log"
	"os"

	"github.com/symreplay/symreplay/unwind"
)

// A thread was stopped in a library's PLT stub, called from code that we know nothing of.
func ExampleWalker_Walk() {
	data, err := os.ReadFile("testdata/cpu64/stubs-amd64-ld.so")
	if err != nil {
		log.Fatal(err)
	}
	table, err := unwind.NewTable("stubs.so", data)
	if err != nil {
		log.Fatal(err)
	}
	layout := unwind.Layout{table.MappedAt(0x7f0000000000, 0x7f0000001000, 0)}

	regs := unwind.Regs{Arch: unwind.AMD64}
	regs.SetPC(0x7f0000000240)
	regs.SetSP(0x7ffc0000)
	stack := unwind.Stack{Addr: regs.SP(), Data: binary.LittleEndian.AppendUint64(nil, 0x401234)}

	var walker unwind.Walker
	frames, stop := walker.Walk(layout, &regs, stack, nil)
	for _, caller := range frames[1:] {
		fmt.Printf("%#x by %v\n", caller.Addr, caller.Method)
	}
	fmt.Println(stop)
	// Output:
	// 0x401234 by cfi
	// unmapped
}

// Given its bytes, JIT code unwinds in its prologue too, where the frame pointer
// is still the caller's.
func ExampleNewJITTable() {
	code := []byte{
		0x55,             // push %rbp
		0x48, 0x89, 0xe5, // mov %rsp, %rbp   <- the pc
		0x5d, // pop %rbp
		0xc3, // ret
	}
	layout := unwind.Layout{
		{Start: 0x5000, End: 0x5006, Bias: 0x5000, JIT: true, Table: unwind.NewJITTable(unwind.AMD64, code, nil)},
		{Start: 0x5000, End: 0x9000, JIT: true}, // the rest of the JIT's memory
	}
	regs := unwind.Regs{Arch: unwind.AMD64}
	regs.SetPC(0x5001)
	regs.SetSP(0x7ffc0000)
	stack := unwind.Stack{Addr: regs.SP(), Data: binary.LittleEndian.AppendUint64(make([]byte, 8), 0x6789)}

	frames, _ := new(unwind.Walker).Walk(layout, &regs, stack, nil)
	fmt.Printf("%#x by %v\n", frames[1].Addr, frames[1].Method)
	// Output: 0x6789 by code
}
