package symtab

import (
	"debug/elf"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAndroidLoadersPrefix(t *testing.T) {
	functions := func(symbols ...string) (names []string) {
		extents := make([]extent, len(symbols))
		for i := range extents {
			extents[i] = extent{16 * uint64(i), 16}
		}
		f := fileWithNames(64, extents, func(i int) string { return symbols[i] })
		f.Machine = elf.EM_AARCH64
		table := New(Config{Main: f})
		for _, e := range extents {
			names = append(names, table.Lookup(base+e.start).Function)
		}
		return names
	}
	assert.Equal(t, []string{"soinfo::link()", "memcpy", "rtld_db_dlactivity"}, functions("__dl__ZN6soinfo4linkEv", "__dl_memcpy", "rtld_db_dlactivity"))
	assert.Equal(t, []string{"main", "__dl_iterate_phdr", "read"}, functions("main", "__dl_iterate_phdr", "read"))
}
