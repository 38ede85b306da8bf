package symtab

import (
	"cmp"
	"debug/elf"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/symreplay/symreplay/internal/elffile"
)

// A symbol is a name for code, without the name.
type symbol struct {
	start uint64
	size  uint32
	// ref counts through the sources' entries, and then through the stubs.
	ref uint32
}

// maxSymbols keeps a ref, and a span's index, within 31 bits.
const maxSymbols = 1 << 28

// addSource notes f's symbol table of one type, if it has one.
func (t *Table) addSource(f *elffile.File, typ elf.SectionType) (found bool) {
	var src source
	var err error
	if s := f.SectionOfType(typ); s != nil {
		src, err = sectionSource(f, s)
	} else if typ == elf.SHT_DYNSYM && len(f.Sections) == 0 {
		src, err = dynamicSource(f)
	}
	if src.count() > maxSymbols-t.entries {
		src, err = source{}, fmt.Errorf("%s: %s: over the limit of %d symbols", f.Name, src.label, maxSymbols)
	}
	if err != nil {
		t.damaged(err)
	}
	if src.count() <= 1 { // the first entry is always null
		return false
	}
	if typ == elf.SHT_DYNSYM {
		t.dynamic = src
	}
	src.first = t.entries
	t.entries += src.count()
	t.sources = append(t.sources, src)
	return true
}

func (t *Table) damaged(err error) {
	if t.damage == nil {
		t.damage = err
	}
	t.config.Warn(err)
}

// codeTypes has a bit for each type of symbol that can name code. Assembly
// without .type gives NOTYPE, and GHC gives OBJECT.
const codeTypes = 1<<elf.STT_NOTYPE | 1<<elf.STT_OBJECT | 1<<elf.STT_FUNC | 1<<elf.STT_GNU_IFUNC

// collect appends the symbols of src that lie in code.
func (t *Table) collect(out []symbol, src *source) []symbol {
	sections, nameless := src.file.Sections, 0
	for i := range src.count() {
		r := src.symbol(i)
		typ := elf.ST_TYPE(r.info)
		if uint32(codeTypes)>>typ&1 == 0 || r.name == 0 || r.section == elf.SHN_UNDEF {
			continue
		}
		var home *elffile.Section
		if r.section >= elf.SHN_LORESERVE {
			if r.section != elf.SHN_XINDEX {
				continue
			}
		} else if int(r.section) < len(sections) {
			home = &sections[r.section]
		}
		switch {
		case typ == elf.STT_NOTYPE && src.isMappingSymbol(r):
			continue
		case typ == elf.STT_OBJECT || typ == elf.STT_NOTYPE:
		case src.file.Machine == elf.EM_PPC64 && home != nil && home.Name == ".opd":
			// In the first PowerPC ABI the value is that of a descriptor.
			r.value, home = t.config.Main.Word(r.value), nil
		default:
			r.value &^= t.modeBit
		}
		// A marker like _etext, at the end of its section, must not name the next.
		if home != nil && (!home.IsCode() || r.value-home.Addr >= home.Size) || r.value-t.low >= t.high-t.low {
			continue
		}
		if uint64(r.name) >= uint64(len(src.strings)) {
			nameless++ // it stays, so that no neighbour takes its code
		}
		out = append(out, symbol{r.value, uint32(min(r.size, math.MaxUint32)), uint32(src.first + i)})
	}
	if nameless > 0 {
		t.damaged(fmt.Errorf("%s: %s: the names of %d symbols lie outside the string table", src.file.Name, src.label, nameless))
	}
	return out
}

// sortSymbols orders symbols in [low, high) by start, and larger ones first.
// Code is spread evenly enough for one counting pass to leave a few in each bin.
func sortSymbols(symbols []symbol, low, high uint64) []symbol {
	shift := binShift(high-low, len(symbols)/2)
	ends := make([]uint32, (high-low)>>shift+2)
	for i := range symbols {
		ends[(symbols[i].start-low)>>shift+1]++
	}
	for i := 1; i < len(ends); i++ {
		ends[i] += ends[i-1]
	}
	sorted := make([]symbol, len(symbols))
	for _, s := range symbols {
		bin := &ends[(s.start-low)>>shift]
		sorted[*bin] = s
		*bin++
	}
	from := uint32(0)
	for _, to := range ends {
		if to-from > 1 {
			slices.SortFunc(sorted[from:to], compareSymbols)
		}
		from = to
	}
	return sorted
}

func compareSymbols(a, b symbol) int {
	switch {
	case a.start < b.start:
		return -1
	case a.start > b.start:
		return 1
	case a.size != b.size:
		return cmp.Compare(b.size, a.size)
	}
	return cmp.Compare(a.ref, b.ref)
}

// binShift returns the shift that cuts an extent into at most about 2n bins.
func binShift(extent uint64, n int) uint {
	return uint(max(bits.Len64(extent)-bits.Len(uint(n)|1), 0))
}
