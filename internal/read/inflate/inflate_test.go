package inflate

import (
	"bytes"
	"compress/zlib"
	"debug/elf"
	"hash/adler32"
	"io"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	kzlib "github.com/klauspost/compress/zlib"
	"github.com/stretchr/testify/require"
)

func compress(t testing.TB, data []byte, level int) []byte {
	var b bytes.Buffer
	w, err := zlib.NewWriterLevel(&b, level)
	require.NoError(t, err)
	_, err = w.Write(data)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return b.Bytes()
}

// sample has rare bytes, for long codes, and matches of every length and
// distance, overlapping ones included.
func sample(size int) []byte {
	r := rand.New(rand.NewPCG(1, uint64(size)))
	b := []byte{0}
	for len(b) < size {
		if r.IntN(4) > 0 {
			b = append(b, byte(r.ExpFloat64()*16))
			continue
		}
		distance := 1 + r.IntN(min(len(b), 1<<r.IntN(16)))
		for range r.IntN(1 << r.IntN(10)) {
			b = append(b, b[len(b)-distance])
		}
	}
	return b[:size]
}

func TestRoundTrip(t *testing.T) {
	for _, size := range []int{0, 1, 40, 300, 70_000, 1 << 20} {
		want := sample(size)
		for _, level := range []int{zlib.HuffmanOnly, 0, 1, 6, 9} {
			got := make([]byte, size)
			n, err := New(compress(t, want, level)).Inflate(got, size+1)
			require.Equal(t, io.EOF, err, "size %d, level %d", size, level)
			require.True(t, bytes.Equal(want, got[:n]), "size %d, level %d", size, level)
		}
	}
}

func TestStopsEarlyAndResumesInALargerBuffer(t *testing.T) {
	want := sample(200_000)
	for _, level := range []int{0, 6} {
		s := New(compress(t, want, level))
		var got []byte
		var n int
		var err error
		for err != io.EOF {
			asked := n + 777
			n, err = s.Inflate(got, asked)
			switch err {
			case io.ErrShortBuffer:
				got = append(got, make([]byte, 5000)...)
			case nil:
				require.GreaterOrEqual(t, n, asked)
				require.Less(t, n, asked+6000)
			default:
				require.Equal(t, io.EOF, err)
			}
		}
		require.True(t, bytes.Equal(want, got[:n]))
	}
}

func TestCutStreamGivesAPrefix(t *testing.T) {
	want := sample(20_000)
	got := make([]byte, len(want))
	for _, level := range []int{0, 6} {
		packed := compress(t, want, level)
		for cut := 0; cut < len(packed); cut += 1 + cut/2000 {
			n, err := New(packed[:cut]).Inflate(got, len(got)+1)
			require.ErrorContains(t, err, "cut short", "level %d, cut at %d", level, cut)
			require.True(t, bytes.Equal(want[:n], got[:n]))
		}
	}
}

func TestChecksum(t *testing.T) {
	packed := compress(t, sample(1000), 0)
	packed[500] ^= 1
	_, err := New(packed).Inflate(make([]byte, 1000), 1001)
	require.ErrorIs(t, err, ErrChecksum)

	for _, data := range [][]byte{sample(1<<20 + 5), bytes.Repeat([]byte{0xff}, 2<<20)} {
		require.Equal(t, adler32.Checksum(data), adler(adler(1, data[:333]), data[333:]))
	}
}

func FuzzInflate(f *testing.F) {
	for _, level := range []int{zlib.HuffmanOnly, 0, 9} {
		f.Add(compress(f, sample(30), level))
		f.Add(compress(f, sample(3000), level))
	}
	const room = 1 << 14
	f.Fuzz(func(t *testing.T, packed []byte) {
		guarded := make([]byte, room+outMargin)
		n, err := New(packed).Inflate(guarded[:room], room+1)
		require.Equal(t, make([]byte, outMargin), guarded[room:], "wrote past the buffer")
		r, wantErr := zlib.NewReader(bytes.NewReader(packed))
		if wantErr != nil || packed[1]&0x20 != 0 {
			require.NotEqual(t, io.EOF, err)
			return
		}
		want, wantErr := io.ReadAll(io.LimitReader(r, room+1))
		require.Equal(t, wantErr == nil && len(want) <= room, err == io.EOF, "%v, but compress/zlib: %v", err, wantErr)
		n = min(n, len(want))
		require.True(t, bytes.Equal(want[:n], guarded[:n]))
	})
}

// BenchmarkInflate decodes the .debug_info of the ELF file that $DEBUG_FILE
// names, or else made-up data, and reports the speed as a multiple of each
// library's.
func BenchmarkInflate(b *testing.B) {
	packed, size := compress(b, sample(4<<20), 6), 4<<20
	if path := os.Getenv("DEBUG_FILE"); path != "" {
		packed, size = debugInfo(b, path)
	}
	dst := bytes.Repeat([]byte{1}, size)
	peer := func(open func(io.Reader) (io.ReadCloser, error)) float64 {
		start := time.Now()
		r, err := open(bytes.NewReader(packed))
		require.NoError(b, err)
		_, err = io.ReadFull(r, dst)
		require.NoError(b, err)
		return time.Since(start).Seconds()
	}
	b.SetBytes(int64(size))
	for b.Loop() {
		_, err := New(packed).Inflate(dst, size+1)
		require.Equal(b, io.EOF, err)
	}
	ours := b.Elapsed().Seconds() / float64(b.N)
	b.ReportMetric(peer(zlib.NewReader)/ours, "x-stdlib")
	b.ReportMetric(peer(kzlib.NewReader)/ours, "x-klauspost")
}

func debugInfo(b *testing.B, path string) (packed []byte, size int) {
	data, err := os.ReadFile(path)
	require.NoError(b, err)
	f, err := elf.NewFile(bytes.NewReader(data))
	require.NoError(b, err)
	s := f.Section(".debug_info")
	require.True(b, s != nil && s.Flags&elf.SHF_COMPRESSED != 0 && f.Class == elf.ELFCLASS64, "want a 64-bit file with compressed DWARF")
	const header = 24
	return data[s.Offset+header : s.Offset+s.FileSize], int(s.Size)
}
