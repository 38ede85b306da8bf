package perfmap

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
)

// spoil gives a name as node 20 writes it after freeing it.
func spoil(name string) string {
	b := []byte(name)
	copy(b, "-\xe7\x03\x00\x00\x00\x00\x00\x9a\xba\x97\xd0]\xdb\x00\x46")
	return string(b)
}

func TestFreedScriptNames(t *testing.T) {
	const (
		addr               = uint64(0x7fe1adfc6200)
		short, long, other = "/app/a.js", "/srv/shop/src/cart/total.js", "/srv/shop/src/cart/prices.js"
	)
	for name, tc := range map[string]struct {
		script  string
		written []string
		want    []string
	}{
		"short":           {short, []string{spoil(short), spoil(short), spoil(short)}, []string{short, short, short}},
		"long":            {long, []string{spoil(long), spoil(long)}, []string{long, long}},
		"with whole ones": {long, []string{"node:path", spoil(long), "node:path"}, []string{"node:path", long, "node:path"}},
		"whole one last":  {short, []string{spoil(short), spoil(short), "node:fs"}, []string{short, short, "node:fs"}},
		"another script":  {long, []string{spoil(other), spoil(long), spoil(long)}, []string{"", long, long}},
	} {
		b := newBuilder(binary.LittleEndian, v8Padding)
		fields, want := []any{addr, uint64(len(tc.written))}, []Line{}
		for i, file := range tc.written {
			fields = append(fields, addr+lineBias+uint64(i), uint32(10+i), uint32(3), file)
			want = append(want, Line{Offset: uint32(i)})
			if tc.want[i] != "" {
				want[i] = Line{uint32(i), uint32(10 + i), 3, tc.want[i]}
			}
		}
		b.record(recordLines, 2, append(fields, make([]byte, -len(b.fields(fields...))&7))...)
		b.load(3, addr, 9, "JS:*f "+tc.script+":1:14")
		got, _ := cleanDump(t, b.Bytes()).Lookup(addr, 0)
		assert.Equal(t, want, got.Code.Lines, name)
	}
}
