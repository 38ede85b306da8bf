package pprof

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/symreplay/symreplay/internal/read/cursor"
	"github.com/symreplay/symreplay/internal/read/input"
)

const (
	// maxLegacyBytes is lower than maxBytes, since each word can become a location.
	maxLegacyBytes = 64 << 20
	// maxLegacyWork bounds the profile's bytes times the lines of its memory map:
	// pprof's package searches those for each address.
	maxLegacyWork = 1 << 36
)

// fromLegacy converts one of pprof's older formats to profile.proto.
func fromLegacy(data []byte) ([]byte, error) {
	if len(data) > maxLegacyBytes {
		return nil, fmt.Errorf("the profile exceeds the limit on the size of an older format, %d MiB", maxLegacyBytes>>20)
	}
	var memoryMap []byte
	var padding int
	if size, bigEndian := input.LegacyPprofWords(data); size != 0 {
		samples, rest, err := countCPUSamples(data, size, bigEndian)
		if err != nil {
			return nil, err
		}
		// pprof's package takes a caller that nearly all samples share for a signal
		// handler, and removes it. gperftools leaves its handler out itself, so that
		// would be a true caller. Some empty samples keep any from being so common.
		memoryMap, padding = rest, samples/16+1
		data = slices.Concat(data[:cpuHeaderWords*size], make([]byte, 2*size*padding), data[cpuHeaderWords*size:])
	} else {
		data = withLFs(data)
		memoryMap = textMemoryMap(data)
	}
	if lines := bytes.Count(memoryMap, []byte("\n")); int64(lines)*int64(len(data)) > maxLegacyWork {
		return nil, fmt.Errorf("the profile's memory map has too many lines for its size: %d", lines)
	}
	p, err := profile.ParseData(data)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	p.Sample = p.Sample[min(padding, len(p.Sample)):]
	if len(bytes.TrimSpace(memoryMap)) == 0 && len(p.Function) == 0 {
		p.Comments = append(p.Comments, "The profile ends without a memory map, so its addresses belong to no file. It may be cut short.")
	}
	var out bytes.Buffer
	err = p.WriteUncompressed(&out)
	return out.Bytes(), err
}

// withLFs returns text as pprof's package reads it: in UTF-8, with lines that end in LF.
func withLFs(data []byte) []byte {
	text, lines := make([]byte, 0, len(data)), input.LinesOf(data)
	for line, ok := lines.Next(); ok; line, ok = lines.Next() {
		text = append(text, line...)
		if lines.Terminated() {
			text = append(text, '\n')
		}
	}
	return text
}

const cpuHeaderWords = 5

// countCPUSamples walks a CPU profile, whose samples are each a count, a depth and
// that many addresses. rest is the text that follows the last.
func countCPUSamples(data []byte, size int, bigEndian bool) (samples int, rest []byte, err error) {
	c := cursor.New("gperftools profile", data, bigEndian)
	c.Skip(uint64(cpuHeaderWords * size))
	for ; c.OK(); samples++ {
		count, depth := c.Uint(size), c.Uint(size)
		if depth > maxDepth {
			c.Fail("a stack exceeds the limit on depth, %d", maxDepth)
		}
		stack := c.Sub(depth * uint64(size))
		if c.OK() && count == 0 && depth == 1 && stack.Uint(size) == 0 {
			return samples, c.Rest(), nil
		}
	}
	return 0, nil, fmt.Errorf("%w before its memory map, which a program writes as it exits: %w", errDamaged, c.Err())
}

func textMemoryMap(text []byte) []byte {
	for _, heading := range []string{"MAPPED_LIBRARIES:", "--- Memory map: ---"} {
		if _, after, found := bytes.Cut(text, []byte(heading)); found {
			return after
		}
	}
	return nil
}
