// Package unwindtest reads the sets of snapshots that internal/testsupport/steptrace
// records, each with its true callers, for tests of unwinding.
package unwindtest

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/elfsym"
	"github.com/symreplay/symreplay/unwind"
)

// Word is a number that JSON holds in hexadecimal.
type Word uint64

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Word) UnmarshalText(text []byte) error {
	v, err := strconv.ParseUint(string(text), 0, 64)
	*w = Word(v)
	return err
}

// Module is an executable mapping.
type Module struct {
	File               string
	Start, End, Offset Word
	// Data is the file's contents.
	Data []byte `json:"-"`
}

// Set is a folder with a set.json and a samples.jsonl.gz.
type Set struct {
	Arch      unwind.Arch
	Modules   []Module
	Snapshots []*Snapshot
}

// Read reads a set, and the files that it names.
func Read(t testing.TB, folder string) *Set {
	t.Helper()
	var listed struct {
		Arch    string
		Modules []Module
	}
	text, err := os.ReadFile(filepath.Join(folder, "set.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &listed))
	arches := map[string]unwind.Arch{"arm": unwind.ARM, "arm64": unwind.ARM64, "amd64": unwind.AMD64}
	set := &Set{Arch: arches[listed.Arch], Modules: listed.Modules}
	for i := range set.Modules {
		set.Modules[i].Data, err = os.ReadFile(filepath.Join(folder, set.Modules[i].File))
		require.NoError(t, err)
	}

	file, err := os.Open(filepath.Join(folder, "samples.jsonl.gz"))
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	zip, err := gzip.NewReader(file)
	require.NoError(t, err)
	for in := json.NewDecoder(zip); in.More(); {
		s := &Snapshot{arch: set.Arch}
		require.NoError(t, in.Decode(s))
		set.Snapshots = append(set.Snapshots, s)
	}
	require.NotEmpty(t, set.Snapshots)
	return set
}

// Layout returns the set's mappings, with or without the functions' bounds.
func (s *Set) Layout(t testing.TB, symbols bool) (layout unwind.Layout) {
	t.Helper()
	for _, m := range s.Modules {
		var opts []unwind.Option
		if symbols {
			file, err := elfsym.New(m.File, m.Data, elfsym.WithoutLines())
			require.NoError(t, err)
			opts = append(opts, unwind.WithFunctions(file.Bounds))
		}
		table, err := unwind.NewTable(m.File, m.Data, opts...)
		require.NoError(t, err)
		layout = append(layout, table.MappedAt(uint64(m.Start), uint64(m.End), uint64(m.Offset)))
	}
	return layout
}

// In returns the snapshots in a function, in the order in which they ran.
func (s *Set) In(t testing.TB, function string) (in []*Snapshot) {
	t.Helper()
	for _, snap := range s.Snapshots {
		if snap.Function == function {
			in = append(in, snap)
		}
	}
	require.NotEmpty(t, in, "no snapshot in %s", function)
	return in
}
