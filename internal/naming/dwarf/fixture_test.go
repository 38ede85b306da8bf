package dwarf

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/object"
	"github.com/symreplay/symreplay/internal/object/elffile"
)

// A fixture is a build of the programs in testdata, which tests may alter.
type fixture struct {
	main, alt *elffile.File
	split     map[string]*elffile.File // the .dwo files by name, or the "package"
	symbols   map[string]uint64
	warnings  []string
}

func fixtureNames(t testing.TB) (names []string) {
	paths, err := filepath.Glob("testdata/bin/*")
	require.NoError(t, err)
	for _, p := range paths {
		if filepath.Ext(p) == "" {
			names = append(names, filepath.Base(p))
		}
	}
	require.NotEmpty(t, names)
	return names
}

func parse(t testing.TB, name string) *elffile.File {
	data, err := os.ReadFile("testdata/bin/" + name)
	require.NoError(t, err)
	f, err := elffile.Parse(name, data)
	require.NoError(t, err)
	return f
}

func load(t testing.TB, name string) *fixture {
	f := &fixture{main: parse(t, name), symbols: map[string]uint64{}, split: map[string]*elffile.File{}}
	if _, err := os.Stat("testdata/bin/" + name + ".alt"); err == nil {
		f.alt = parse(t, name+".alt")
	}
	dwos, err := filepath.Glob("testdata/bin/" + name + "-*.dwo")
	require.NoError(t, err)
	for _, p := range dwos {
		f.split[filepath.Base(p)] = parse(t, filepath.Base(p))
	}
	std, err := elf.NewFile(bytes.NewReader(f.main.Bytes))
	require.NoError(t, err)
	symbols, err := std.Symbols()
	require.NoError(t, err)
	for _, s := range symbols {
		f.symbols[s.Name] = s.Value
	}
	return f
}

func (f *fixture) open() *Data {
	f.warnings = nil
	c := Config{Main: object.FromELF(f.main), Warn: func(err error) { f.warnings = append(f.warnings, err.Error()) }}
	if f.alt != nil {
		c.Supplement = object.FromELF(f.alt)
	}
	c.Split = func(name string) (*object.Object, error) {
		if f.split[path.Base(name)] == nil {
			return nil, fs.ErrNotExist
		}
		return object.FromELF(f.split[path.Base(name)]), nil
	}
	c.Package = func() (*object.Object, error) { return c.Split("package") }
	return New(c)
}

// section returns a section as it is stored. Changing it changes the fixture.
func (f *fixture) section(name string) []byte {
	s := f.main.Section(name)
	if s == nil {
		return nil
	}
	return f.main.Bytes[s.Offset:][:s.Size]
}

// set replaces or adds a section, and returns its header.
func (f *fixture) set(name string, data []byte) *elffile.Section {
	f.main.Sections = slices.DeleteFunc(f.main.Sections, func(s elffile.Section) bool { return s.Name == name })
	f.main.Sections = append(f.main.Sections, elffile.Section{
		Name: name, Type: elf.SHT_PROGBITS, Offset: uint64(len(f.main.Bytes)), Size: uint64(len(data)),
	})
	f.main.Bytes = append(f.main.Bytes, data...)
	return &f.main.Sections[len(f.main.Sections)-1]
}

func (f *fixture) code() (addrs []uint64) {
	for _, s := range f.main.Sections {
		for i := uint64(0); s.IsCode() && i < s.Size; i++ {
			addrs = append(addrs, s.Addr+i)
		}
	}
	return addrs
}

// chain returns "function file:line" for each frame at addr.
func chain(d *Data, addr uint64) (frames []string) {
	for f := range visit(d, addr) {
		_, function := f.Name()
		frames = append(frames, fmt.Sprintf("%s %s:%d", function, path.Base(f.File), f.Line))
	}
	return frames
}

func visit(d *Data, addr uint64) func(func(*Frame) bool) {
	return func(yield func(*Frame) bool) {
		var f Frame
		if d != nil && d.Lookup(addr, &f) {
			for yield(&f) && f.Inlined() {
				f.Next()
			}
		}
	}
}

// touch looks up addresses and names their frames, and returns how many there are.
func touch(d *Data, addrs []uint64) (frames int) {
	for _, addr := range addrs {
		for f := range visit(d, addr) {
			f.Name()
			frames++
		}
	}
	return frames
}
