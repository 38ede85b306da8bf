package kernel

import (
	"context"
	"io"
	"slices"
	"sort"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/naming/names"
	"github.com/symreplay/symreplay/internal/read/input"
)

// kernelModule is perf's name for the kernel itself.
const kernelModule = "[kernel.kallsyms]"

// Kallsyms is a Resolver over the kernel addresses of one boot.
type Kallsyms struct {
	// symbols is sorted by address, and aliases by preference, the best last.
	symbols []kernelSymbol
	text    string
	modules []string
	// cut is set if the list ends early, so that nothing is known of higher addresses.
	cut error
	// demangled holds the names of the kernel's Rust functions, by symbol.
	demangled sync.Map
	// used is set while a pack is written.
	used atomic.Pointer[usedSymbols]
}

// kernelSymbol's name is Kallsyms.text[name:][:length].
type kernelSymbol struct {
	addr   uint64
	name   uint32
	module uint32
	length uint16
	kind   byte // nm's letter
}

// OpenKallsyms reads /proc/kallsyms, a copy of it or a System.map.
func OpenKallsyms(path string, warn func(error)) (*Kallsyms, error) {
	in, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close() //nolint:errcheck // only read
	return parseKallsyms(in, warn)
}

// ReadKallsyms is OpenKallsyms for the text that r gives; name is for messages.
func ReadKallsyms(name string, r io.Reader, warn func(error)) (*Kallsyms, error) {
	in, err := input.New(name, r)
	if err != nil {
		return nil, err
	}
	defer in.Close() //nolint:errcheck // only read
	return parseKallsyms(in, warn)
}

// Lookup names a kernel address by binary search, without allocating.
func (k *Kallsyms) Lookup(_ context.Context, q model.Query) (model.Result, error) {
	const pageMask = 4096 - 1
	addr, res := model.Inside(&q), model.Result{Origin: model.OriginKernel, Module: kernelModule, Reason: model.ReasonUnmapped}
	next := sort.Search(len(k.symbols), func(i int) bool { return k.symbols[i].addr > addr })
	if next == len(k.symbols) && k.cut != nil {
		res.Reason, res.Err = model.ReasonNoFile, k.cut
		return res, nil
	}
	if next == 0 || !k.isCode(k.symbols[next-1]) {
		return res, nil
	}
	s := k.symbols[next-1]
	k.markUsed(next - 1)
	if next == len(k.symbols) || k.symbols[next].module != s.module {
		if addr > s.addr|pageMask {
			return res, nil
		}
		res.Flags = model.FlagSizeInferred
	}
	if addr != s.addr && isGenerated(k.modules[s.module]) {
		res.Flags = model.FlagSizeInferred // code that is not listed can lie before the next symbol
	}
	name := k.name(s)
	res.Reason, res.Module = "", k.modules[s.module]
	res.Frames = append(q.Buf[:0], model.Frame{Function: k.function(name), Symbol: name, Start: s.addr})
	return res, nil
}

// Address returns the address of one of the kernel's own symbols, such as "_text", or for
// a module's name in brackets, such as "[ext4]", that of its first function.
func (k *Kallsyms) Address(name string) (addr uint64, ok bool) {
	module := strings.HasPrefix(name, "[")
	for i := range k.symbols {
		s := &k.symbols[i]
		if module && k.modules[s.module] == name && k.isCode(*s) || int(s.length) == len(name) && s.module == 0 && k.name(*s) == name {
			k.markUsed(i)
			return s.addr, true
		}
	}
	return 0, false
}

// symbolAt returns the name of the code that starts at addr, or "".
func (k *Kallsyms) symbolAt(addr uint64) string {
	res, _ := k.Lookup(context.Background(), model.Query{Addr: addr}) // it never fails
	if len(res.Frames) == 0 || res.Frames[0].Start != addr {
		return ""
	}
	return strings.Clone(res.Frames[0].Symbol)
}

// ofModule returns a list of one module's symbols, which shares no memory with k.
func (k *Kallsyms) ofModule(module string) *Kallsyms {
	part, wanted := &Kallsyms{modules: []string{kernelModule, module}}, slices.Index(k.modules, module)
	var text strings.Builder
	for _, s := range k.symbols {
		if int(s.module) == wanted {
			part.symbols = append(part.symbols, kernelSymbol{s.addr, uint32(text.Len()), 1, s.length, s.kind})
			text.WriteString(k.name(s))
		}
	}
	part.text = text.String()
	return part
}

// Close does nothing, since no file is kept open.
func (k *Kallsyms) Close() error { return nil }

func (k *Kallsyms) name(s kernelSymbol) string { return k.text[s.name:][:s.length] }

func (k *Kallsyms) function(symbol string) string {
	if !strings.HasPrefix(symbol, "_R") {
		return symbol
	}
	name, ok := k.demangled.Load(symbol)
	if !ok {
		name, _ = k.demangled.LoadOrStore(symbol, names.Demangle(symbol))
	}
	return name.(string)
}

// isCode reports whether code starts at s. The marks at the ends of the kernel's
// code sections have a code symbol's letter too.
func (k *Kallsyms) isCode(s kernelSymbol) bool {
	name := k.name(s)
	return (s.kind|0x20 == 't' || s.kind|0x20 == 'w') &&
		name != "_etext" && name != "_einittext" && !strings.HasSuffix(name, "_text_end")
}
