package cli

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Every bomb holds or claims several times the memory that the command gets. The
// cap on time is on CPU time, so that a busy machine fails nothing.
const (
	memoryCap  = 768 << 20
	secondsCap = 10
	bombSize   = 4 << 30
	cappedEnv  = "SYMREPLAY_TEST_CAPPED"
)

// TestMain makes the test binary act as the command, under the caps, when
// invokeCapped starts it.
func TestMain(m *testing.M) {
	if os.Getenv(cappedEnv) == "" {
		os.Exit(m.Run())
	}
	// RLIMIT_DATA, unlike RLIMIT_AS, leaves out what Go merely reserves.
	for resource, limit := range map[int]uint64{syscall.RLIMIT_DATA: memoryCap, syscall.RLIMIT_CPU: secondsCap, syscall.RLIMIT_FSIZE: memoryCap} {
		if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
			panic(err)
		}
	}
	os.Exit(Main())
}

// invokeCapped runs the command in a process of its own.
func invokeCapped(t *testing.T, args ...string) outcome {
	self, err := os.Executable()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), cappedEnv+"=1"), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		require.NoError(t, err)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()[:min(stderr.Len(), 2000)]}
}

func TestBombsAreRefused(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector's own memory is over the cap")
	}
	const (
		expansion = "limit on expansion"
		fileMode  = "PERFILE2\x68\x00\x00\x00\x00\x00\x00\x00"
	)
	zeros := make([]byte, 1<<20)
	zlibbed := pack(t, zlib.NewWriter, zeros)
	zstded := bytes.Repeat(zstdFrame(t, zeros), bombSize>>20)
	throttle := little(uint32(5), []uint16{0, 32 << 10}, zeros[:32<<10-8]) // a record that is passed over
	dumpHeader := little("DTiJ", []uint32{1, 40, 62, 0, 1}, []uint64{0, 0})
	for _, tc := range []struct {
		name, verb string
		file       []byte
		status     int // 0 where the rest of the file still serves
		says       string
	}{
		{"gzip: perf.data", "report", gzipBomb(t, fileMode, "\x00"), 1, expansion},
		{"gzip: V8 log of one line", "report", gzipBomb(t, "v8-version,11,3,0,0,0\nscript-source,", "x"), 1, expansion},
		{"gzip: V8 log of ticks", "report", gzipBomb(t, "v8-version,11,3,0,0,0\n", "tick,0x1000,5,0,0x0,0,0x2000,0x3000\n"), 1, expansion},
		{"gzip: pprof", "report", gzipBomb(t, "\x0a\x00", "\x12\x00"), 1, expansion},
		{"gzip: perf map", "lookup 1 --perfmap", gzipBomb(t, "", "7f0000001000 10 JS:*f a.js:1:1\n"), 1, expansion},
		{"gzip: jitdump", "lookup 1 --jitdump", gzipBomb(t, string(dumpHeader), "\x08"), 1, expansion},
		{"gzip: kallsyms", "lookup 1 --kallsyms", gzipBomb(t, "", "ffffffff81000000 T _text\n"), 1, expansion},
		{"gzip: ELF", "audit", gzipBomb(t, string(elfWith(".x", 0, nil)), "\x00"), 1, expansion},

		{"section: zstd", "lookup 1000 --elf", elfWith(".debug_info", elf.SHF_COMPRESSED, compressed(elf.COMPRESS_ZSTD, 1<<30-1, zstded)), 0, expansion},
		{"section: zlib", "lookup 1000 --elf", elfWith(".debug_info", elf.SHF_COMPRESSED, compressed(elf.COMPRESS_ZLIB, 1<<30-1, zlibbed)), 0, expansion},
		{"section: a terabyte", "lookup 1000 --elf", elfWith(".debug_info", elf.SHF_COMPRESSED, compressed(elf.COMPRESS_ZLIB, 1<<40, zlibbed)), 0, "limit on a section's size"},
		{"section: .zdebug", "lookup 1000 --elf", elfWith(".zdebug_info", 0, little("ZLIB\x00\x00\x00\x00\x3f\x00\x00\x00", zlibbed)), 0, expansion},
		{"section: a claim within the limits", "lookup 1000 --elf", elfWith(".debug_info", elf.SHF_COMPRESSED, compressed(elf.COMPRESS_ZLIB, 1<<30-1, make([]byte, 6<<20))), 0, ".debug_info"},
		{"section: a link within the limits", "lookup 1000 --elf", elfWith(".gnu_debuglink", elf.SHF_COMPRESSED, compressed(elf.COMPRESS_ZSTD, 1<<30-1, append(zstded, make([]byte, 6<<20)...))), 0, ""},
		{"xz: size", "lookup 1000 --elf", elfWith(".gnu_debugdata", 0, xzClaiming(0, bombSize>>21)), 0, "limit on MiniDebugInfo"},
		{"xz: dictionary", "lookup 1000 --elf", elfWith(".gnu_debugdata", 0, xzClaiming(39, 1)), 0, "is over the limit"},

		{"perf -z: expansion", "report", compressedPerf(bytes.Repeat(zstdFrame(t, bytes.Repeat(throttle, 32)), bombSize>>20)), 0, expansion},
		{"perf -z: window", "report", compressedPerf([]byte("\x28\xb5\x2f\xfd\x00\xb0\x01\x00\x00")), 0, "limit"},
		{"perf.data: a table", "report", little(fileMode, []uint64{144, 104, 144 << 32, 104, 0}, make([]byte, 56)), 1, "cut short or damaged"},

		{"pprof: entries", "report", little("\x0a\x00", bytes.Repeat([]byte("\x12\x00"), 9<<20)), 1, "limit on samples"},
		{"pprof: one deep stack", "report", deepProfile(1, 60<<20), 1, "limit on a stack's depth"},
		{"pprof: many deep stacks", "report", deepProfile(2200, 1<<16), 1, "limit on the locations"},
		{"pprof: a claimed length", "report", []byte("\x0a\x00\x12\xff\xff\xff\xff\x7f"), 1, "cut short"},
		{"jitdump: a claimed record", "lookup 1 --jitdump", little(dumpHeader, []uint32{2, 1<<32 - 1, 0, 0}), 0, "cut short"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			path := fileWith(t, "x", string(tc.file))
			got := invokeCapped(t, append(strings.Fields(tc.verb), path)...)
			assert.Equal(t, tc.status, got.status, got.stderr)
			assert.Contains(t, got.stderr, tc.says)
			assert.LessOrEqual(t, strings.Count(got.stderr, "\n"), 1, got.stderr)
			if tc.says != "" {
				assert.Contains(t, got.stderr, path)
			}
		})
	}
}

// little joins strings and numbers, in little-endian order.
func little(parts ...any) (b []byte) {
	for _, part := range parts {
		if s, ok := part.(string); ok {
			part = []byte(s)
		}
		b, _ = binary.Append(b, binary.LittleEndian, part)
	}
	return b
}

func pack[W io.WriteCloser](t *testing.T, newWriter func(io.Writer) W, data []byte) []byte {
	var b bytes.Buffer
	w := newWriter(&b)
	_, err := w.Write(data)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return b.Bytes()
}

// gzipBomb is head and then unit over and over. One member is packed and repeated.
func gzipBomb(t *testing.T, head, unit string) []byte {
	const size = 2 << 20
	member := pack(t, gzip.NewWriter, bytes.Repeat([]byte(unit), size/len(unit)))
	return append(pack(t, gzip.NewWriter, []byte(head)), bytes.Repeat(member, bombSize/size)...)
}

func zstdFrame(t *testing.T, data []byte) []byte {
	w, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	return w.EncodeAll(data, nil)
}

func compressed(format elf.CompressionType, claimed uint64, payload []byte) []byte {
	return little(elf.Chdr64{Type: uint32(format), Size: claimed, Addralign: 1}, payload)
}

// elfWith is an ELF file with code at 0x1000 and the section given.
func elfWith(name string, flags elf.SectionFlag, content []byte) []byte {
	const headers = 64 + 56 + 6*64
	names := "\x00.text\x00.debug_abbrev\x00.debug_line\x00" + name + "\x00"
	size := uint64(len(names))
	return little(
		elf.Header64{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_DYN), Machine: uint16(elf.EM_X86_64), Version: 1,
			Phoff: 64, Shoff: 64 + 56, Ehsize: 64, Phentsize: 56, Phnum: 1, Shentsize: 64, Shnum: 6, Shstrndx: 1,
		},
		elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Vaddr: 0x1000, Filesz: 64, Memsz: 64},
		[]elf.Section64{
			{},
			{Type: uint32(elf.SHT_STRTAB), Off: headers, Size: size},
			{Name: 1, Type: uint32(elf.SHT_PROGBITS), Flags: uint64(elf.SHF_ALLOC | elf.SHF_EXECINSTR), Addr: 0x1000, Size: 64},
			{Name: 7, Type: uint32(elf.SHT_PROGBITS), Off: headers, Size: 1},
			{Name: 21, Type: uint32(elf.SHT_PROGBITS), Off: headers, Size: 1},
			{Name: 33, Type: uint32(elf.SHT_PROGBITS), Flags: uint64(flags), Off: headers + size, Size: uint64(len(content))},
		},
		names, content)
}

// xzClaiming is the framing of an xz stream whose chunks claim 2 MiB each.
func xzClaiming(dictionaryBits byte, chunks int) []byte {
	return little("\xfd7zXZ\x00\x00\x00crc.", "\x02\x00\x21\x01", dictionaryBits, "\x00\x00\x00crc.",
		strings.Repeat("\xff\xff\xff\x00\x00\x5d\x00", chunks), make([]byte, 8))
}

// compressedPerf is a recording in pipe mode whose records are the zstd stream given.
func compressedPerf(stream []byte) []byte {
	b := little("PERFILE2", uint64(16), uint32(64), []uint16{0, 8 + 128}, []uint32{1, 128}, []uint64{0, 1, 1}, make([]byte, 96))
	for piece := range slices.Chunk(stream, 60000) {
		b = append(b, little(uint32(81), []uint16{0, uint16(8 + len(piece))}, piece)...)
	}
	return b
}

// deepProfile is a pprof profile whose samples repeat one location.
func deepProfile(samples, depth int) []byte {
	field := func(tag byte, body []byte) []byte {
		return append(binary.AppendUvarint([]byte{tag}, uint64(len(body))), body...)
	}
	sample := append(field(0x0a, bytes.Repeat([]byte{1}, depth)), "\x10\x01"...)
	return little("\x0a\x00", bytes.Repeat(field(0x12, sample), samples), "\x22\x02\x08\x01\x32\x00")
}
