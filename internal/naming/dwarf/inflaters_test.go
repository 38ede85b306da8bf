package dwarf

import (
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/object"
)

// BenchmarkInflaters opens the compressed debug file that $DEBUG_FILE names and
// looks up 1,000 addresses, with package inflate and with klauspost's zlib. Ours
// is worth keeping only while it gains a tenth here.
func BenchmarkInflaters(b *testing.B) {
	path := os.Getenv("DEBUG_FILE")
	if path == "" {
		b.Skip("set DEBUG_FILE to a distribution's debug file")
	}
	warn := func(err error) { b.Error(err) }
	for _, inflater := range []string{"ours", "klauspost"} {
		b.Run(inflater, func(b *testing.B) {
			for b.Loop() {
				o, err := object.Open(path, object.Part{}, warn)
				require.NoError(b, err)
				d := New(Config{Main: o, Warn: warn})
				d.libraryZlib = inflater == "klauspost"
				r, addrs := rand.New(rand.NewPCG(1, 1)), make([]uint64, 1000)
				low, high := d.code.starts[0], d.code.starts[len(d.code.starts)-1]
				for i := range addrs {
					addrs[i] = low + r.Uint64N(high-low)
				}
				require.Positive(b, touch(d, addrs))
				d.Close()
				o.Close()
			}
		})
	}
}
