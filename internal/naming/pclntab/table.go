package pclntab

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math/bits"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/symreplay/symreplay/internal/object"
)

// Config says how much of a Table is read.
type Config struct {
	// Lines has places in the source and inlined calls read too.
	Lines bool
	// HideWrappers leaves out a wrapper that the compiler made, where the function
	// that it wraps was inlined into it, as the runtime's tracebacks do.
	HideWrappers bool
	// Warn is told of the first damaged function.
	Warn func(error)
}

// A Table is safe for concurrent use. It borrows the file's bytes; the Functions
// that it returns do not.
type Table struct {
	module
	low, high uint32 // the code offsets that the functions cover
	shift     uint
	// bins[i] is the slot that holds the offset low + i<<shift.
	bins  []uint32
	slots []slot // one for each function, and one for the end
	size  atomic.Int64

	mu      sync.Mutex // guards the decoder
	decoder decoder
}

type slot struct {
	offset   uint32
	function atomic.Pointer[Function]
}

// New finds and indexes f's table, in time proportional to the number of
// functions. Call it where Present says so.
func New(f *object.Object, c Config) (*Table, error) {
	var first error
	for h, err := range headers(f) {
		t := &Table{decoder: decoder{file: f, header: h, config: c, nameAt: map[uint32]Name{}, fileAt: map[uint32]*string{}}}
		if err == nil {
			t.module, err = findModule(f, &h)
		}
		if err == nil {
			err = t.index()
		}
		if err == nil {
			t.decoder.funcData = f.At(t.funcData)
			return t, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, fmt.Errorf("%s: %w", f.Name, cmp.Or(first, errors.New("a Go binary, but no pclntab of Go 1.18 or later was found")))
}

func (t *Table) index() error {
	c := t.decoder.file.Cursor("pclntab's functions", t.decoder.functions)
	t.slots = make([]slot, t.decoder.count+1)
	for i := range t.slots {
		t.slots[i].offset = c.U32()
		if i > 0 && t.slots[i].offset < t.slots[i-1].offset {
			c.Fail("function %d starts before the one ahead of it", i)
		}
		c.Skip(4)
	}
	if !c.OK() {
		return c.Err()
	}
	t.low, t.high = t.slots[0].offset, t.slots[len(t.slots)-1].offset
	t.shift = uint(max(bits.Len32(t.high-t.low)-bits.Len(uint(len(t.slots))), 0))
	t.bins = make([]uint32, (t.high-t.low)>>t.shift+2)
	// Count each function in the first bin that starts at or after it, then sum.
	for i := 1; i < len(t.slots); i++ {
		t.bins[(uint64(t.slots[i].offset-t.low)+1<<t.shift-1)>>t.shift]++
	}
	for i := 1; i < len(t.bins); i++ {
		t.bins[i] += t.bins[i-1]
	}
	if t.decoder.config.Lines {
		t.decoder.fileOf = make([]atomic.Pointer[string], len(t.decoder.units)/4)
	}
	t.size.Store(int64(len(t.decoder.fileOf))*8 + int64(len(t.slots))*int64(unsafe.Sizeof(slot{})) + int64(len(t.bins))*4)
	return nil
}

// find returns the slot that holds addr, or -1.
func (t *Table) find(addr uint64) int {
	offset, ok := t.offsetOf(addr)
	if !ok || offset-uint64(t.low) >= uint64(t.high-t.low) {
		return -1
	}
	bin := (uint32(offset) - t.low) >> (t.shift & 31)
	first, last := int(t.bins[bin]), int(t.bins[bin+1])
	for first < last {
		if middle := (first + last + 1) / 2; t.slots[middle].offset <= uint32(offset) {
			first = middle
		} else {
			last = middle - 1
		}
	}
	return first
}

// Function returns the function at a virtual address, or nil for padding
// and for code that is not Go's. It allocates on the first call for each.
func (t *Table) Function(addr uint64) *Function {
	i := t.find(addr)
	if i < 0 {
		return nil
	}
	return t.function(i).covering(addr)
}

// KnownFunction is Function for one that has been decoded. It never reads the file.
func (t *Table) KnownFunction(addr uint64) *Function {
	i := t.find(addr)
	if i < 0 {
		return nil
	}
	return t.slots[i].function.Load().covering(addr)
}

// Known reports whether a function lies at addr, and Function and At have nothing to
// decode there. It never reads the file.
func (t *Table) Known(addr uint64) bool {
	fn := t.KnownFunction(addr)
	if fn == nil {
		return false
	}
	_, known := t.KnownPlace(fn, addr)
	return known
}

// IsUniform reports whether all of fn's addresses have the same outermost function and file.
// A wrapper may be left out, and a package's initializer has code from all its files.
func (t *Table) IsUniform(fn *Function) bool {
	mayBeHidden := t.decoder.config.HideWrappers && fn.record.id != 0
	return !mayBeHidden && !strings.HasSuffix(fn.Name.Function, ".init")
}

// Covers reports whether addr lies in or between the Go linker's functions, and
// none was found damaged. Its DWARF then has nothing to add.
func (t *Table) Covers(addr uint64) bool { return t.find(addr) >= 0 && !t.decoder.damaged.Load() }

func (t *Table) function(i int) *Function {
	s := &t.slots[i]
	if fn := s.function.Load(); fn != nil {
		return fn
	}
	start, ok := t.addrOf(uint64(s.offset))
	t.decode(start, func(d *decoder) {
		switch {
		case s.function.Load() != nil:
		case ok:
			s.function.Store(d.readFunction(i, start, t.slots[i+1].offset-s.offset))
		default:
			s.function.Store(new(Function))
		}
	})
	return s.function.Load()
}

// decode gives read the decoder, for the function at start. It reports the first damage.
func (t *Table) decode(start uint64, read func(*decoder)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	d := &t.decoder
	d.held, d.err = 0, nil
	read(d)
	t.size.Add(d.held)
	if d.err != nil && !d.damaged.Swap(true) {
		d.config.Warn(fmt.Errorf("%s: the Go function at %#x is damaged, and others may be: %w", d.file.Name, start, d.err))
	}
}

// Functions yields every function that has code, in order. It reads none of their lines.
func (t *Table) Functions() iter.Seq[*Function] {
	return func(yield func(*Function) bool) {
		for i := range len(t.slots) - 1 {
			if fn := t.function(i); fn.Size > 0 && !yield(fn) {
				return
			}
		}
	}
}

// Size returns the bytes of heap held.
func (t *Table) Size() int64 { return t.size.Load() }
