package symtab

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/symreplay/symreplay/internal/object/elffile"
)

const base = 0x1000

type extent struct{ start, size uint64 }

// fileWith returns a file with that much code, and a symbol fN for each extent.
func fileWith(codeSize uint64, extents []extent) *elffile.File {
	return fileWithNames(codeSize, extents, func(i int) string { return fmt.Sprint("f", i) })
}

func fileWithNames(codeSize uint64, extents []extent, name func(int) string) *elffile.File {
	le := binary.LittleEndian
	symbols, strings := make([]byte, 24), []byte{0}
	for i, e := range extents {
		symbols = append(le.AppendUint32(symbols, uint32(len(strings))), byte(elf.STT_FUNC), 0, 1, 0)
		symbols = le.AppendUint64(le.AppendUint64(symbols, base+e.start), e.size)
		strings = fmt.Appendf(strings, "%s\x00", name(i))
	}
	return &elffile.File{AddrSize: 8, Bytes: append(symbols, strings...), Sections: []elffile.Section{
		{},
		{Name: ".text", Type: elf.SHT_NOBITS, Flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR, Addr: base, Size: codeSize},
		{Type: elf.SHT_SYMTAB, Size: uint64(len(symbols)), Link: 3},
		{Type: elf.SHT_STRTAB, Offset: uint64(len(symbols)), Size: uint64(len(strings))},
	}}
}

// model says which symbol covers addr, by the rules and without an index.
func model(extents []extent, addr uint64) (found extent, ok bool) {
	sizedAt := func(addr uint64) (found extent, ok bool) {
		for _, e := range extents {
			if addr-e.start < e.size && (!ok || e.start > found.start || e.start == found.start && e.size < found.size) {
				found, ok = e, true
			}
		}
		return found, ok
	}
	found, ok = sizedAt(addr)
	if ok {
		return found, true
	}
	for at := addr; at <= addr; at-- {
		if _, sized := sizedAt(at); sized {
			break
		}
		for _, e := range extents {
			if e.start == at {
				return e, true
			}
		}
	}
	return extent{}, false
}

func TestAgainstAListOfSymbols(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const codeSize = 100
		extents := rapid.SliceOf(rapid.Custom(func(t *rapid.T) extent {
			return extent{rapid.Uint64Range(0, codeSize).Draw(t, "start"), rapid.Uint64Range(0, 40).Draw(t, "size")}
		})).Draw(t, "symbols")
		table := New(Config{Main: fileWith(codeSize, extents)})
		for turn := range uint64(2 * codeSize) { // cold, and from the index
			addr := turn % codeSize
			want, named := model(extents, addr)
			e, got := table.Lookup(base+addr), extent{}
			if i := 0; e.Symbol != "" {
				_, _ = fmt.Sscanf(e.Symbol, "f%d", &i)
				got = extents[i]
			}
			if named != (e.Symbol != "") || got != want || e.Inferred != (named && want.size == 0) || base+addr-e.Start >= e.End-e.Start {
				t.Fatalf("at %d: got %+v, want %+v", addr, e, want)
			}
		}
		if table.Lookup(base-1) != nil || table.Lookup(base+codeSize) != nil {
			t.Fatal("an address outside the code was found")
		}
	})
}

func TestSortOfManySymbols(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, codeSize := range []uint64{7, 5000, 1 << 27, 1 << 63} {
		symbols := make([]symbol, 3000)
		for i := range symbols {
			symbols[i] = symbol{base + 3 + rng.Uint64N(codeSize), rng.Uint32N(3), uint32(i)}
		}
		want := slices.SortedFunc(slices.Values(symbols), compareSymbols)
		require.Equal(t, want, sortSymbols(symbols, base+3, base+3+codeSize))
	}
}

// BenchmarkNew shows that indexing grows with the number of symbols, also when
// they all nest, or crowd into one corner of the code.
func BenchmarkNew(b *testing.B) {
	for _, shape := range []string{"spread", "nested", "crowded"} {
		for _, n := range []uint64{100_000, 1_000_000} {
			extents, codeSize := make([]extent, n), 256*n
			for i, place := range rand.New(rand.NewPCG(1, 2)).Perm(int(n)) {
				extents[i] = (extent{256 * uint64(place), 200})
				if shape == "nested" {
					extents[i].size = codeSize
				}
			}
			if shape == "crowded" {
				codeSize = 1 << 60
			}
			f := fileWith(codeSize, extents)
			b.Run(fmt.Sprint(shape, "/", n), func(b *testing.B) {
				for b.Loop() {
					New(Config{Main: f})
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(n), "ns/symbol")
			})
		}
	}
}
