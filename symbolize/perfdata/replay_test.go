package perfdata

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "github.com/symreplay/symreplay/internal/testsupport/perftest"
	"github.com/symreplay/symreplay/internal/testsupport/testenv"
	"github.com/symreplay/symreplay/symbolize"
)

const demo = "../../internal/cli/demo/recording"

var anonymous = pt.Mapping{Start: 0x7000, Size: 0x1000, Offset: 0x7000, Path: "//anon"}

// describe gives a name with its flags, or a reason with its module.
func describe(at *symbolize.Location) string {
	if len(at.Frames) == 0 {
		return strings.TrimSpace(string(at.Reason) + " " + at.Module[strings.LastIndexAny(at.Module, `/\`)+1:])
	}
	return strings.TrimSpace(at.Frames[0].Function + " " + at.Flags.String())
}

// stacks describes each of the samples that are left.
func stacks(t testing.TB, r *Reader) (all []string) {
	t.Helper()
	for {
		s, err := r.Next(context.Background())
		if err == io.EOF {
			return all
		}
		require.NoError(t, err)
		var names []string
		for i := range s.Stack {
			names = append(names, describe(&s.Stack[i]))
		}
		all = append(all, strings.Join(names, ", "))
	}
}

func open(t testing.TB, data []byte, opts ...symbolize.Option) *Reader {
	t.Helper()
	r, err := NewReader("test.data", bytes.NewReader(data), opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	return r
}

// tree makes a folder with these files in it.
func tree(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		name = filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o777))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o666))
	}
	return dir
}

func sampleAt(r *pt.Recording, time uint64, pid int32, addrs ...uint64) {
	r.Sample(pt.Sample{PID: pid, TID: pid, Time: time, IP: addrs[0], Chain: append([]uint64{pt.User}, addrs...)})
}

func library(name string) pt.Mapping {
	return pt.Mapping{Start: 0x1000, Size: 0x1000, Path: "/nowhere/" + name}
}

func TestMappingsOverTime(t *testing.T) {
	r := pt.New()
	sampleAt(r, 25, 1, 0x1000) // ahead of its mapping in the file
	r.Mmap(10, 1, library("a"))
	sampleAt(r, 11, 1, 0x1000)
	r.Fork(12, 1, 2, 2)
	r.Fork(12, 1, 1, 3)
	r.Mmap(20, 1, library("b"))
	sampleAt(r, 26, 2, 0x1000, 0x2000, 0x2001)
	r.Sample(pt.Sample{PID: 1, TID: 3, Time: 27, IP: 0x1000})
	r.Exec(30, 2, "other")
	sampleAt(r, 31, 2, 0x1000)
	r.Exit(40, 1, 1)
	r.Exit(1e9, 2, 2)
	r.Sample(pt.Sample{PID: 1, TID: 3, Time: 2e9, IP: 0x1000})
	r.Fork(3e9, 2, 1, 1) // the ID is reused
	sampleAt(r, 4e9, 1, 0x1000)
	assert.Equal(t, []string{
		"no-file a", "no-file b", "no-file a, no-file a, unmapped", "no-file b", "unmapped", "no-file b", "unmapped",
	}, stacks(t, open(t, r.File())))
}

func TestSampleFields(t *testing.T) {
	r := pt.New()
	r.Events[0].SampleType |= pt.Identifier
	r.Events = append(r.Events, pt.Event{Name: "dummy:u", Config: 9, SampleType: r.Events[0].SampleType},
		pt.Event{Name: "faults", Config: 2, SampleType: r.Events[0].SampleType})
	r.Exec(1, 7, "app")
	r.Fork(2, 7, 7, 8)
	r.Sample(pt.Sample{Event: 2, PID: 7, TID: 8, Time: 3, IP: 0xf1, InKernel: true})
	reader := open(t, r.Pipe())
	s, err := reader.Next(t.Context())
	require.NoError(t, err)
	assert.EqualExportedValues(t, symbolize.Sample{PID: 7, TID: 8, Thread: "app", Time: 3, Event: "faults", Count: 1, Period: 1000, State: "kernel", Stack: s.Stack}, *s)
	assert.Equal(t, []symbolize.Event{{Name: "cpu-clock", Unit: "nanoseconds"}, {Name: "faults", Unit: "count"}}, reader.Summary().Events)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = reader.Next(ctx)
	assert.ErrorIs(t, err, context.Canceled)
	require.NoError(t, reader.Close())
	_, err = reader.Next(t.Context())
	assert.ErrorIs(t, err, fs.ErrClosed)
}

func TestSampledAddressComesFirst(t *testing.T) {
	for name, c := range map[string]struct {
		sample pt.Sample
		want   string
	}{
		"no chain":          {pt.Sample{IP: 0xa0}, "a0"},
		"precise event":     {pt.Sample{IP: 0xa0, Chain: []uint64{pt.User, 0xa4, 0xb0}}, "a0 b0r"},
		"kernel left out":   {pt.Sample{IP: 0xf0, InKernel: true, Chain: []uint64{pt.User, 0xa0, 0xb0}}, "f0 a0 b0r"},
		"branch call stack": {pt.Sample{IP: 0xa0, Chain: []uint64{pt.User, 0xa0, 0xbad}, Branches: []uint64{0xb0, 0xc0}}, "a0 b0 c0"},
	} {
		r := pt.New()
		r.Events[0].SampleType, r.Events[0].BranchType = pt.Usual|pt.Branches, 1<<11
		r.Sample(c.sample)
		s, err := open(t, r.File()).Next(t.Context())
		require.NoError(t, err)
		var got []string
		for _, at := range s.Stack {
			got = append(got, fmt.Sprintf("%x%s", at.Addr, map[bool]string{true: "r"}[at.Return]))
		}
		assert.Equal(t, c.want, strings.Join(got, " "), name)
	}
}

func TestBuildIDs(t *testing.T) {
	vm := pt.Mapping{Start: 0x400000, Size: 0x1000, Path: "/tmp/demo/vm"}
	r := pt.New()
	r.Mmap(1, 1, vm)
	sampleAt(r, 2, 1, 0x400200)
	reader := open(t, r.File(), symbolize.WithRoot(demo))
	assert.NotContains(t, stacks(t, reader)[0], " vm")
	assert.Equal(t, []string{vm.Path}, reader.Summary().Unverified)

	r.BuildIDs[vm.Path] = "0123456789abcdef"
	assert.Equal(t, []string{"wrong-build vm"}, stacks(t, open(t, r.File(), symbolize.WithRoot(demo))))
}

func TestAnotherKernelsVDSOIsNotTheHosts(t *testing.T) {
	r := pt.New()
	r.Release = "2.6.99"
	r.Mmap(1, 1, pt.Mapping{Start: 0x7f0000000000, Size: 0x2000, Path: "[vdso]"})
	r.Mmap(1, 1, pt.Mapping{Start: 0xf7000000, Size: 0x2000, Path: "[vdso]"})
	sampleAt(r, 2, 1, 0x7f0000000a00, 0xf7000a00)
	assert.Equal(t, []string{"no-file [vdso of Linux 2.6.99], no-file [vdso32]"}, stacks(t, open(t, r.File())))
}

func TestCutGzipGivesOneWarning(t *testing.T) {
	r := pt.New()
	for i := range uint64(4000) {
		sampleAt(r, 1+i, 1, i*i)
	}
	for _, data := range [][]byte{r.File(), r.Pipe()} {
		var packed bytes.Buffer
		z := gzip.NewWriter(&packed)
		_, err := z.Write(data)
		require.NoError(t, err)
		require.NoError(t, z.Close())
		var warnings []error
		got := stacks(t, open(t, packed.Bytes()[:packed.Len()/2], symbolize.WithWarnings(func(err error) { warnings = append(warnings, err) })))
		assert.InDelta(t, 2000, len(got), 500)
		assert.Len(t, warnings, 1)
	}
}

func TestWarmSampleAllocatesNothing(t *testing.T) {
	r, err := Open(demo+"/perf.data.gz", symbolize.WithRoot(demo))
	require.NoError(t, err)
	defer func() { assert.NoError(t, r.Close()) }()
	next := func() {
		if _, err := r.Next(context.Background()); err != nil {
			t.Fatal(err)
		}
	}
	for range 500 {
		next()
	}
	assert.Zero(t, testenv.PooledAllocs(200, next))
}

// shellLoop is a recording of a process that starts one short program after another.
func shellLoop(children int) []byte {
	r := pt.New()
	r.Mmap(1, 1, library("sh"))
	for i := range children {
		time, pid := uint64(1+i)*1e6, int32(2+i)
		r.Fork(time, 1, pid, pid)
		r.Exec(time+1, pid, "true")
		r.Mmap(time+2, pid, library("true"))
		r.Mmap(time+2, 1, library("plugin"))
		sampleAt(r, time+3, pid, 0x1000, 0x1100)
		r.Exit(time+4, pid, pid)
		r.Round()
	}
	return r.Pipe()
}

func TestMemoryDoesNotGrowWithLength(t *testing.T) {
	r := open(t, shellLoop(20000))
	heapAfter := func(samples int) int64 {
		for range samples {
			_, err := r.Next(context.Background())
			require.NoError(t, err)
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	early := heapAfter(3000)
	assert.Less(t, heapAfter(16000)-early, int64(16000*16), "16 bytes kept for each process would show")
}

func BenchmarkProcesses(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		data := shellLoop(n)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				r := open(b, data)
				for err := error(nil); err == nil; {
					_, err = r.Next(context.Background())
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/process")
		})
	}
}

func FuzzReplay(f *testing.F) {
	f.Add(shellLoop(3))
	f.Add(kernelRecording(0).Pipe())
	r := pt.New()
	r.Events[0].SampleType, r.Events[0].RegsMask = pt.Usual|pt.UserRegs|pt.UserStack, 1<<7|1<<8
	r.Mmap(1, 1, pt.Mapping{Start: 0x400000, Size: 0x1000, Path: "/tmp/demo/vm"})
	r.Mmap(1, 1, anonymous)
	r.Sample(pt.Sample{PID: 1, Time: 2, IP: 0x400200, ABI: 2, Regs: []uint64{0x9000, 0x400200}, Stack: make([]byte, 64)})
	f.Add(r.Pipe())
	kallsyms := filepath.Join(tree(f, map[string]string{"kallsyms": kernelSymbols}), "kallsyms")
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := NewReader("test.data", bytes.NewReader(data), symbolize.WithRoot(demo), symbolize.WithKallsyms(kallsyms))
		if err != nil {
			return
		}
		for _, stack := range stacks(t, r) {
			require.NotEmpty(t, stack)
		}
		require.NoError(t, r.Close())
	})
}
