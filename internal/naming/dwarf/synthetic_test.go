package dwarf

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/object/elffile"
)

var le = binary.LittleEndian

// Synthetic files hold DWARF that no compiler writes, or much of it.
const (
	codeStart    = 0x1000
	unitSize     = 1 << 24 // of each unit's code
	functionSize = 16
)

const (
	abbrevUnit = 1 + iota
	abbrevFunction
	abbrevInlined
	abbrevWithOrigin
	abbrevWithSibling
	abbrevWithRanges
)

var syntheticAbbrevs = []byte{
	abbrevUnit, 0x11, 1, 0, 0,
	abbrevFunction, 0x2e, 1, 0x11, 0x01, 0x12, 0x0b, 0, 0, // low_pc, high_pc
	abbrevInlined, 0x1d, 1, 0x11, 0x01, 0x12, 0x0b, 0, 0,
	abbrevWithOrigin, 0x2e, 0, 0x11, 0x01, 0x12, 0x0b, 0x31, 0x13, 0, 0,
	abbrevWithSibling, 0x2e, 1, 0x11, 0x01, 0x12, 0x0b, 0x01, 0x13, 0, 0,
	abbrevWithRanges, 0x2e, 0, 0x55, 0x17, 0, 0,
	0,
}

// entryFor returns the start of an entry for the nth function's addresses.
func entryFor(abbrev byte, n int) []byte {
	return append(le.AppendUint64([]byte{abbrev}, codeStart+uint64(n)*functionSize), functionSize)
}

// synthetic returns a file of DWARF 5 units that each have the given entries.
func synthetic(units int, entries []byte) *fixture {
	f := &fixture{main: &elffile.File{Name: "synthetic", AddrSize: 8, Type: elf.ET_EXEC, Sections: []elffile.Section{
		{Name: ".text", Type: elf.SHT_NOBITS, Flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR, Addr: codeStart, Size: uint64(units) * unitSize},
	}}}
	var info, aranges []byte
	for i := range uint64(units) {
		aranges = le.AppendUint32(append(aranges, 28, 0, 0, 0, 2, 0), uint32(len(info)))
		aranges = le.AppendUint64(le.AppendUint64(append(aranges, 8, 0, 0, 0, 0, 0), codeStart+i*unitSize), unitSize)
		info = le.AppendUint32(info, uint32(9+len(entries)))
		info = append(append(info, 5, 0, 1, 8, 0, 0, 0, 0, abbrevUnit), entries...)
	}
	f.set(".debug_info", info)
	f.set(".debug_aranges", aranges)
	f.set(".debug_abbrev", syntheticAbbrevs)
	return f
}

// BenchmarkCold looks up every function of one large unit. The time for each
// should not grow with their number.
func BenchmarkCold(b *testing.B) {
	for _, functions := range []int{20_000, 200_000} {
		var entries []byte
		var addrs []uint64
		for i := range functions {
			n := i * 7919 % functions
			entries = append(append(append(entries, entryFor(abbrevFunction, n)...), entryFor(abbrevInlined, n)...), 0, 0)
			addrs = append(addrs, codeStart+uint64(i)*functionSize)
		}
		f := synthetic(1, entries)
		b.Run(fmt.Sprint(functions), func(b *testing.B) {
			for b.Loop() {
				require.Equal(b, 2*functions, touch(f.open(), addrs))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*functions), "ns/function")
		})
	}
}

func BenchmarkWarm(b *testing.B) {
	f := load(b, "gcc5")
	d, addrs := f.open(), []uint64{f.symbols["mark_leaf"]}
	b.ReportAllocs()
	for b.Loop() {
		touch(d, addrs)
	}
}
