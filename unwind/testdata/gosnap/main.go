// Gosnap writes a snapshot of its own goroutine, with the callers that the
// runtime itself finds, as a set in the folder of its executable.
package main

import (
	"compress/gzip"
	"debug/elf"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"unsafe"
)

// registers returns those of its caller.
func registers() (pc, sp, fp unsafe.Pointer)

var stack [4096]byte

//go:noinline
func snapshot() map[string]any {
	var callers [32]uintptr
	n := runtime.Callers(2, callers[:]) // First, as it may move the stack.
	pc, sp, fp := registers()
	top := fp
	for *(*unsafe.Pointer)(top) != nil {
		top = *(*unsafe.Pointer)(top)
	}
	size := copy(stack[:], unsafe.Slice((*byte)(sp), uintptr(top)+16-uintptr(sp)))
	values := []uintptr{6: uintptr(fp), 7: uintptr(sp)}
	if runtime.GOARCH == "arm64" {
		values = []uintptr{29: uintptr(fp), 30: uintptr(pc), 31: uintptr(sp)}
	}
	at := hex(uintptr(pc), values[len(values)-1])
	return map[string]any{"pc": at[0], "sp": at[1], "regs": hex(values...), "stack": stack[:size], "callers": hex(callers[:n]...)}
}

func hex(values ...uintptr) (texts []string) {
	for _, v := range values {
		texts = append(texts, fmt.Sprintf("%#x", v))
	}
	return texts
}

//go:noinline
func descend(depth int) map[string]any {
	if depth == 0 {
		return snapshot()
	}
	return descend(depth - 1)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func main() {
	folder, name := filepath.Split(os.Args[0])
	zip := gzip.NewWriter(must(os.Create(folder + "samples.jsonl.gz")))
	must(zip.Write(must(json.Marshal(descend(3)))))
	must(0, zip.Close())
	for _, p := range must(elf.Open(os.Args[0])).Progs {
		if p.Flags&elf.PF_X != 0 {
			at := hex(uintptr(p.Vaddr), uintptr(p.Vaddr+p.Filesz), uintptr(p.Off))
			module := map[string]any{"file": name, "start": at[0], "end": at[1], "offset": at[2]}
			set := must(json.Marshal(map[string]any{"arch": runtime.GOARCH, "modules": []any{module}}))
			must(0, os.WriteFile(folder+"set.json", set, 0o666))
		}
	}
}
