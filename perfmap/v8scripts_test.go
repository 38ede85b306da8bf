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
		addr                = uint64(0x7fe1adfc6200)
		short, long, inline = "/app/a.js", "/srv/shop/src/cart/total.js", "/srv/shop/src/cart/prices.js"
	)
	for name, tc := range map[string]struct {
		script  string
		others  []string // scripts of functions loaded before
		written []string
		want    []string
	}{
		"short":           {short, nil, []string{spoil(short), spoil(short), spoil(short)}, []string{short, short, short}},
		"long":            {long, nil, []string{spoil(long), spoil(long)}, []string{long, long}},
		"with whole ones": {long, nil, []string{"node:path", spoil(long), "node:path"}, []string{"node:path", long, "node:path"}},
		"whole one last":  {short, nil, []string{spoil(short), spoil(short), "node:fs"}, []string{short, short, "node:fs"}},
		"inlined":         {long, []string{inline}, []string{spoil(inline), spoil(long), spoil(long)}, []string{inline, long, long}},
		"unknown script":  {long, nil, []string{spoil(inline), spoil(long), spoil(long)}, []string{"", long, long}},
		"two that fit":    {short, []string{"/app/b.js"}, []string{spoil(short), spoil(short)}, []string{"", ""}},
	} {
		b := newBuilder(binary.LittleEndian, v8Padding)
		for i, script := range tc.others {
			b.load(1, uint64(i+1)*0x100, uint64(i+1), "JS:^g "+script+":1:1")
		}
		fields, want := []any{addr, uint64(len(tc.written))}, []Line{}
		for i, file := range tc.written {
			fields = append(fields, addr+v8LineBias+uint64(i), uint32(10+i), uint32(3), file)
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
