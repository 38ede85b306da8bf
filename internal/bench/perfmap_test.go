//go:build unix

package bench

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/symreplay/symreplay/perfmap"
	"github.com/symreplay/symreplay/symbolize"
)

// scannerPerfMap is how most programs read a perf map.
func scannerPerfMap(path string) ([]perfmap.Entry, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var entries []perfmap.Entry
	lines := bufio.NewScanner(f)
	for lines.Scan() {
		fields := strings.SplitN(lines.Text(), " ", 3)
		if len(fields) < 3 {
			continue
		}
		start, startErr := strconv.ParseUint(strings.TrimPrefix(fields[0], "0x"), 16, 64)
		size, sizeErr := strconv.ParseUint(strings.TrimPrefix(fields[1], "0x"), 16, 64)
		if startErr == nil && sizeErr == nil {
			entries = append(entries, perfmap.Entry{Start: start, Size: size, Name: fields[2]})
		}
	}
	slices.SortFunc(entries, func(a, b perfmap.Entry) int { return cmp.Compare(a.Start, b.Start) })
	return entries, lines.Err()
}

// perfMapShapes write line n of a map.
var perfMapShapes = []struct {
	name string
	line func(w *bytes.Buffer, r *rand.Rand, n int)
}{
	{"jvm", func(w *bytes.Buffer, r *rand.Rand, n int) {
		fmt.Fprintf(w, "0x%016x 0x%016x int com.example.shop.Service%d.handle(java.lang.String)\n", 0x7f0000000000+n*1024, 32*(1+r.IntN(31)), n)
	}},
	{"node", func(w *bytes.Buffer, r *rand.Rand, n int) {
		heap := []int{0x7f0000000000, 0x95a59000000, 0x343b78000000}[r.IntN(3)]
		fmt.Fprintf(w, "%x %x JS:*handle%d /srv/app/node_modules/shop/lib/index.js:120:17\n", heap+32*r.IntN(4<<20), 32*(1+r.IntN(31)), n)
	}},
}

// BenchmarkOpenPerfMap makes a 50 MB map ready, and names one address.
func BenchmarkOpenPerfMap(b *testing.B) {
	for _, shape := range perfMapShapes {
		b.Run(shape.name, func(b *testing.B) {
			path := writePerfMap(b, 50<<20, shape.line)
			var ours, peer time.Duration
			for b.Loop() {
				var addr uint64
				peer += cpuTimeOf(func() {
					entries, err := scannerPerfMap(path)
					if err != nil {
						b.Fatal(err)
					}
					addr = entries[len(entries)/2].Start
				})
				ours += cpuTimeOf(func() {
					j, err := symbolize.OpenPerfMap(path)
					if err != nil {
						b.Fatal(err)
					}
					if res, err := j.Lookup(context.Background(), symbolize.Query{Addr: addr}); len(res.Frames) == 0 {
						b.Fatal(res.Reason, err)
					}
				})
			}
			b.ReportMetric(float64(ours)/float64(b.N), "ns/op")
			b.ReportMetric(float64(peer)/float64(ours), "x-scanner")
		})
	}
}

func writePerfMap(b *testing.B, size int, line func(*bytes.Buffer, *rand.Rand, int)) string {
	var text bytes.Buffer
	for r, n := rand.New(rand.NewPCG(5, 6)), 0; text.Len() < size; n++ {
		line(&text, r, n)
	}
	path := filepath.Join(b.TempDir(), "perf-1.map")
	if err := os.WriteFile(path, text.Bytes(), 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}
