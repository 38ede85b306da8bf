package v8log

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/symbolize"
)

func TestLibraries(t *testing.T) {
	// Its code does not start at offset 0, nor at the offset of its address.
	data, err := os.ReadFile("../pprof/testdata/lib.so")
	require.NoError(t, err)
	root := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(root, "a,é.so"), data, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(root, "mach-o"), []byte("\xcf\xfa\xed\xfe\x07\x00\x00\x01"), 0o600))
	file, err := elf.Open("../pprof/testdata/lib.so")
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	symbols, err := file.Symbols()
	require.NoError(t, err)
	const base = 0x7f00_0000_0000
	text, at := file.Section(".text"), make(map[string]uint64)
	for _, s := range symbols {
		at[s.Name] = base + s.Value - text.Addr + text.Offset
	}
	start, end := base+text.Offset&^0xfff, base+(text.Offset+text.Size+0xfff)&^0xfff
	require.Greater(t, start, uint64(base))

	const path = `/a\x2C\xc3\xa9.so`
	for name, c := range map[string]struct {
		log  *log
		want string
	}{
		"from offset 0":      {newLog(node20).linef("shared-library,%s,%#x,%#x,0", path, uint64(base), end), "leaf unverified"},
		"in several lines":   {newLog(node20).linef("shared-library,%s,%#x,%#x,0", path, uint64(base), start).linef("shared-library,%s,%#x,%#x,0", path, uint64(base), end), "leaf unverified"},
		"from the mapping":   {newLog(node8).linef(`shared-library,"/a,é.so",%#x,%#x,0`, start, end), "leaf unverified"},
		"another build":      {newLog(node20).linef("shared-library,%s,%#x,%#x,0", path, base-uint64(0x1000), end), "!wrong-build"},
		"missing":            {newLog(node20).linef("shared-library,/absent,%#x,%#x,0", uint64(base), end), "!no-file"},
		"not an ELF file":    {newLog(node20).linef("shared-library,/mach-o,%#x,%#x,0", uint64(base), end), "!bad-file"},
		"loaded after start": {newLog(node20), "!unmapped"},
	} {
		r := read(t, c.log.tick(at["leaf"]+1).String(), symbolize.WithRoot(root))
		assert.Equal(t, []string{c.want}, r.stacks(), name)
		assert.Equal(t, c.want != "!unmapped", r.samples[0].Stack[0].Module != "", name)
	}

	// Native callers are entries, given once however often the log has them.
	l := newLog(node20).linef("shared-library,%s,%#x,%#x,0", path, uint64(base), end).function(0x1000, 64, "js")
	l.tick(at["leaf"]+1, at["outer"], 0x1008).tick(at["outer"]+1, at["outer"], 0x1008)
	l.linef("tick,%#x,9,1,%#x,6,0x1008", at["leaf"]+1, at["outer"])
	r := read(t, l.String(), symbolize.WithRoot(root))
	const both = "leaf unverified < outer unverified < js"
	assert.Equal(t, []string{both, "outer unverified < js", both}, r.stacks())
	assert.Equal(t, []string{"/a,é.so"}, r.Summary().Unverified)

	if runtime.GOOS != "linux" {
		return
	}
	// A file of this host is sure if it has lain at its path since the log was written.
	local, err := filepath.Abs("../pprof/testdata/lib.so")
	require.NoError(t, err)
	logPath := filepath.Join(root, "v8.log")
	l = newLog(node20).linef("shared-library,%s,%#x,%#x,0", local, uint64(base), end).tick(at["leaf"] + 1)
	require.NoError(t, os.WriteFile(logPath, []byte(l.String()), 0o600))
	for written, sure := range map[time.Time]bool{time.Now(): true, time.Unix(1e9, 0): false} {
		require.NoError(t, os.Chtimes(logPath, written, written))
		r, err := Open(logPath)
		require.NoError(t, err)
		assert.Equal(t, sure, brief(drain(t, r)[0].Stack[0].Result) == "leaf")
		require.NoError(t, r.Close())
	}
}
