package cli

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

// maxSnapshotLine is room for several times the usual 8 MB stack.
const maxSnapshotLine = 64 << 20

// snapshot is one thread at one moment.
type snapshot struct {
	regs  unwind.Regs
	stack unwind.Stack
	time  symbolize.Time
}

func parseSnapshot(line []byte, arch unwind.Arch) (*snapshot, error) {
	var in struct {
		PC, SP, CPSR hexNumber
		Thumb        *bool
		Regs         []hexNumber
		Stack        []byte
		Time         symbolize.Time
	}
	if err := json.Unmarshal(line, &in); err != nil {
		return nil, placeJSONError(err)
	}
	if !in.PC.given || !in.SP.given {
		return nil, errors.New(`want "pc" and "sp"`)
	}
	s := &snapshot{regs: unwind.Regs{Arch: arch}, stack: unwind.Stack{Addr: in.SP.value, Data: in.Stack}, time: in.Time}
	for n, reg := range in.Regs {
		if reg.given {
			s.regs.Set(n, reg.value)
		}
	}
	s.regs.SetPC(in.PC.value)
	s.regs.SetSP(in.SP.value)
	if in.CPSR.given {
		s.regs.SetCPSR(uint32(in.CPSR.value))
	}
	if in.Thumb != nil {
		s.regs.SetThumb(*in.Thumb)
	}
	return s, nil
}

// hexNumber is a JSON string of hexadecimal digits, or null for no value.
type hexNumber struct {
	value uint64
	given bool
}

func (h *hexNumber) UnmarshalText(text []byte) (err error) {
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(string(text))), "0x")
	if h.value, err = strconv.ParseUint(digits, 16, 64); err != nil {
		return fmt.Errorf("%.40q is not a hexadecimal number of 64 bits", text)
	}
	h.given = true
	return nil
}

// placeJSONError adds the place to an error, and leaves out Go's type names.
func placeJSONError(err error) error {
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("byte %d: %w", e.Offset, err)
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if e.Field == "" {
			return fmt.Errorf("want an object, not a JSON %s", e.Value)
		}
		return fmt.Errorf("byte %d: %q cannot be a JSON %s", e.Offset, strings.ToLower(e.Field), e.Value)
	}
	return err
}

// plainText undoes gzip, a byte-order mark and UTF-16.
func plainText(r io.Reader) (io.Reader, error) {
	text := bufio.NewReader(r)
	if head, _ := text.Peek(2); string(head) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(text)
		if err != nil {
			return nil, err
		}
		text = bufio.NewReader(unpacked)
	}
	if head, _ := text.Peek(1); len(head) == 1 && head[0] >= 0xef {
		return transform.NewReader(text, unicode.BOMOverride(transform.Nop)), nil
	}
	return text, nil
}

// snapshotLines reads the lines that are not blank.
type snapshotLines struct {
	*bufio.Scanner
	number int
}

func newSnapshotLines(r io.Reader) (*snapshotLines, error) {
	text, err := plainText(r)
	if err != nil {
		return nil, err
	}
	lines := &snapshotLines{Scanner: bufio.NewScanner(text)}
	lines.Buffer(make([]byte, 128<<10), maxSnapshotLine)
	return lines, nil
}

func (l *snapshotLines) scan() bool {
	for l.Scan() {
		if l.number++; len(bytes.TrimSpace(l.Bytes())) > 0 {
			return true
		}
	}
	return false
}

func (l *snapshotLines) err() error {
	switch err := l.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("standard input, line %d: longer than the limit of %d MiB", l.number+1, maxSnapshotLine>>20)
	case err != nil:
		return fmt.Errorf("standard input, after line %d: %w", l.number, err)
	}
	return nil
}
