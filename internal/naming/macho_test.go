package naming_test

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/locate"
	"github.com/symreplay/symreplay/internal/naming"
	"github.com/symreplay/symreplay/internal/object"
)

const (
	machOData = "../object/macho/testdata/"
	shopDSYM  = "shop.dSYM/" + object.DSYMFolder + "/shop"
)

var machOMachines = map[string]elf.Machine{"arm64": elf.EM_AARCH64, "amd64": elf.EM_X86_64}

func machOFixture(t testing.TB, name string) []byte {
	data, err := os.ReadFile(machOData + name)
	require.NoError(t, err)
	return data
}

// openMachO returns the file, and what is warned of.
func openMachO(t testing.TB, path string, machine elf.Machine) (*naming.File, *[]error) {
	var warnings []error
	warn := func(err error) { warnings = append(warnings, err) }
	main, err := locate.Open(path, object.Part{Machine: machine}, warn)
	require.NoError(t, err)
	found, err := (&locate.Loader{Source: locate.Host(), Warn: warn}).Complete(t.Context(), main)
	require.NoError(t, err)
	f, err := naming.New(found.Binary, naming.Config{Warn: warn})
	require.NoError(t, err)
	t.Cleanup(f.Close)
	return f, &warnings
}

// placed copies fixtures to a new folder, from pairs of a name and a place.
func placed(t *testing.T, pairs ...string) string {
	dir := t.TempDir()
	for pair := range slices.Chunk(pairs, 2) {
		path := filepath.Join(dir, pair[1])
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, machOFixture(t, pair[0]), 0o600))
	}
	return dir
}

type mapEntry struct {
	addr, size uint64
	symbol     string
}

// linkerMap returns the five functions and then the two stubs.
func linkerMap(t testing.TB, arch string) (entries []mapEntry) {
	for line := range strings.Lines(string(machOFixture(t, arch+".txt"))) {
		var e mapEntry
		_, err := fmt.Sscanf(line, "%v %v _%s", &e.addr, &e.size, &e.symbol)
		require.NoError(t, err)
		if len(entries) >= 5 {
			e.symbol += "@plt"
		}
		entries = append(entries, e)
	}
	require.Len(t, entries, 7)
	return entries
}

func outerSymbol(res *naming.Result) string {
	if len(res.Frames) == 0 {
		return "!" + string(res.Reason)
	}
	return res.Frames[len(res.Frames)-1].Symbol
}

func TestMachOAgainstTheLinkersMap(t *testing.T) {
	for arch, machine := range machOMachines {
		f, warnings := openMachO(t, machOData+"universal", machine)
		entries := linkerMap(t, arch)
		for _, e := range entries {
			for addr := e.addr; addr < e.addr+e.size; addr++ {
				res := naming.Borrow(f, addr)
				require.Equal(t, e.symbol, outerSymbol(res), "%s %#x", arch, addr)
				require.False(t, res.SizeInferred)
			}
		}
		assert.Equal(t, "shop::total(int)", naming.Borrow(f, entries[1].addr).Frames[0].Function)
		assert.Equal(t, "!unmapped", outerSymbol(naming.Borrow(f, entries[0].addr-1)), "the header has a symbol, but is no code")
		assert.Empty(t, *warnings)
	}
	_, err := object.Open(machOData+"universal", object.Part{}, nil)
	assert.ErrorIs(t, err, object.ErrWhichSlice)
	_, err = object.Open(machOData+"shop", object.Part{Machine: elf.EM_X86_64}, nil)
	assert.ErrorContains(t, err, "only for arm64")
}

func TestMachOStrippedLocalsTakeNoOtherName(t *testing.T) {
	f, _ := openMachO(t, filepath.Join(placed(t, "shop", "shop"), "shop"), 0)
	for _, e := range linkerMap(t, "arm64") {
		if e.symbol == "_ZL8round_upi" || e.symbol == "wrap" {
			e.symbol = "!stripped"
		}
		assert.Equal(t, e.symbol, outerSymbol(naming.Borrow(f, e.addr+e.size-1)))
	}
	// Without function starts nothing shows where shop::total ends.
	f, _ = openMachO(t, machOData+"libshop.dylib", 0)
	res := naming.Borrow(f, 0x3f0)
	assert.Equal(t, "_ZN4shop5totalEi", outerSymbol(res))
	assert.True(t, res.SizeInferred)
}

func TestDSYM(t *testing.T) {
	entries, inside := linkerMap(t, "arm64"), "/"+object.DSYMFolder+"/shop"
	id, _ := openMachO(t, machOData+"shop", 0)
	uuid := id.Binary.Main.BuildID
	require.Len(t, uuid, 32)
	for name, path := range map[string]string{
		"beside":          machOData + "shop",
		"alone":           machOData + "shop.dSYM",
		"beside a bundle": placed(t, "shop", "Shop.app/Contents/MacOS/shop", shopDSYM, "Shop.app.dSYM"+inside) + "/Shop.app/Contents/MacOS/shop",
	} {
		f, warnings := openMachO(t, path, elf.EM_AARCH64)
		var got []string
		for _, addr := range []uint64{entries[1].addr + 0x10, entries[2].addr} {
			for _, frame := range naming.Borrow(f, addr).Frames {
				got = append(got, fmt.Sprintf("%s %s:%d", frame.Function, frame.File, frame.Line))
			}
		}
		assert.Equal(t, []string{"discount(int) /src/shop.cc:8", "shop::total(int) /src/shop.cc:15", "round_up(int) /src/shop.cc:12"}, got, name)
		assert.Empty(t, *warnings, name)
	}

	// By its UUID alone, which also picks the slice.
	store := placed(t, shopDSYM, uuid+"/debuginfo")
	found, err := (&locate.Loader{Source: locate.Dir(store)}).Load(t.Context(), locate.Request{Kind: locate.KindBinary, Part: object.Part{BuildID: uuid}})
	require.NoError(t, err)
	defer found.Close()
	addr, _ := found.Main.OffsetToAddr(entries[0].addr & 0xffff)
	assert.Equal(t, entries[0].addr, addr)

	f, warnings := openMachO(t, placed(t, "libshop.dylib", "shop", shopDSYM, shopDSYM)+"/shop", 0)
	assert.Zero(t, naming.Borrow(f, 0x3b0).Frames[0].Line)
	require.Len(t, *warnings, 1)
	assert.ErrorIs(t, (*warnings)[0], locate.ErrWrongBuild)
}

func TestMachORefusals(t *testing.T) {
	patched := func(at int, value uint32) []byte {
		data := machOFixture(t, "shop")
		binary.LittleEndian.PutUint32(data[at:], value)
		return data
	}
	for want, data := range map[string][]byte{
		"object file":  patched(12, 1),
		"of 32 bits":   patched(0, 0xfeedface),
		"load command": patched(36, 0),
		"a PE file":    []byte("MZ\x90\x00"),
		"a Java class": []byte("\xca\xfe\xba\xbe\x00\x00\x00\x41"),
	} {
		_, err := object.New("input", data, object.Part{})
		assert.ErrorContains(t, err, "input: ")
		assert.ErrorContains(t, err, want)
	}
}

// sweepMachO returns the symbols at the first address of each entry.
func sweepMachO(data []byte, machine elf.Machine, entries []mapEntry) (symbols []string, err error) {
	o, err := object.New("input", data, object.Part{Machine: machine})
	if err != nil {
		return nil, err
	}
	f, err := naming.New(object.NewBinary(o), naming.Config{Warn: func(error) {}})
	if err != nil {
		return nil, err
	}
	defer f.Close()
	for range o.Pointers() {
	}
	for _, e := range entries {
		symbols = append(symbols, outerSymbol(naming.Borrow(f, e.addr)))
	}
	return symbols, nil
}

func TestCutMachOGivesNoWrongName(t *testing.T) {
	data := machOFixture(t, "universal")
	for arch, machine := range machOMachines {
		entries, named := linkerMap(t, arch), 0
		for n := range len(data) {
			if n > 0 && data[n-1] == 0 && n%64 != 0 {
				continue // most of the file is padding
			}
			symbols, err := sweepMachO(data[:n:n], machine, entries)
			if err != nil {
				require.ErrorContains(t, err, "input: ")
			}
			for i, symbol := range symbols {
				// "a" is an alias of the first.
				require.Contains(t, []string{entries[i].symbol, "!bad-file", "a"}, symbol, "%s cut at %d", arch, n)
				if symbol == entries[i].symbol {
					named++
				}
			}
		}
		assert.NotZero(t, named)
	}
}

func FuzzMachO(f *testing.F) {
	for _, name := range []string{"shop", "universal", shopDSYM} {
		f.Add(machOFixture(f, name))
	}
	entries := linkerMap(f, "arm64")
	f.Fuzz(func(_ *testing.T, data []byte) { _, _ = sweepMachO(data, elf.EM_AARCH64, entries) })
}

func TestChainedPointers(t *testing.T) {
	o, err := object.New("shop", machOFixture(t, "shop"), object.Part{})
	require.NoError(t, err)
	var got []uint64
	for place, value := range o.Pointers() {
		got = append(got, place-o.Section(".data").Addr, value)
	}
	// steps holds shop::total, an import and wrap.
	entries := linkerMap(t, "arm64")
	assert.Equal(t, []uint64{0, entries[1].addr, 16, entries[3].addr}, got)
}

func TestDamagedMachO(t *testing.T) {
	rng, entries, opened := rand.New(rand.NewPCG(1, 2)), linkerMap(t, "arm64"), 0
	data := machOFixture(t, "shop")
	for range 20000 {
		// The load commands are at the start, and their tables at the end.
		at := (len(data) - 500 + rng.IntN(1500)) % len(data)
		was := data[at]
		data[at] = byte(rng.Uint32())
		if _, err := sweepMachO(data, 0, entries); err != nil {
			require.ErrorContains(t, err, "input: ")
		} else {
			opened++
		}
		data[at] = was
	}
	assert.Greater(t, opened, 10000)
}
