package otelprocessor

import (
	"debug/elf"
	"flag"
	"math/rand/v2"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/otelprocessor/internal/profiletest"
)

var benchmarked = flag.String("binary", "/usr/lib/x86_64-linux-gnu/libc.so.6", "the absolute path of the ELF file to benchmark")

var indexes = flag.String("indexes", "", "a folder of indexes to serve from")

// request returns an encoded request with n locations, at random in the binary's code.
func request(b *testing.B, n int) []byte {
	file, err := symbolize.OpenELF(*benchmarked)
	require.NoError(b, err)
	defer file.Close()
	headers, err := elf.Open(*benchmarked)
	require.NoError(b, err)
	defer headers.Close()
	text, p := headers.Section(".text"), profiletest.New()
	m, dict := p.Mapping(file.BuildID(), text.Addr, text.Offset), p.Dictionary()
	mapping := dict.MappingTable().At(int(m))
	mapping.SetMemoryLimit(text.Addr + text.Size)
	dict.StringTable().SetAt(int(mapping.FilenameStrindex()), *benchmarked)
	for range n {
		p.Native(m, text.Addr+rand.Uint64N(text.Size))
	}
	data, err := new(pprofile.ProtoMarshaler).MarshalProfiles(p.Profiles)
	require.NoError(b, err)
	return data
}

// BenchmarkRequest gives a warm replica's CPU time for each location: decoding,
// naming and encoding, but not gRPC or compression.
func BenchmarkRequest(b *testing.B) {
	cpuTime := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	s := started(b, map[string]any{"roots": []string{"/"}, "budget_mib": 8192, "indexes": map[string]any{"dir": *indexes}})
	for _, n := range []int{2000, 20_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			data := request(b, n)
			handle := func() {
				in, err := new(pprofile.ProtoUnmarshaler).UnmarshalProfiles(data)
				require.NoError(b, err)
				out, err := s.process(b.Context(), in)
				require.NoError(b, err)
				_, err = new(pprofile.ProtoMarshaler).MarshalProfiles(out)
				require.NoError(b, err)
			}
			handle()
			start := cpuTime()
			for b.Loop() {
				handle()
			}
			b.ReportMetric(float64(cpuTime()-start)/float64(b.N*n), "cpu-ns/location")
		})
	}
	require.EqualValues(b, 1, s.files.Stats().Loads)
}
