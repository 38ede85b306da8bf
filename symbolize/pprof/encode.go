package pprof

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/google/pprof/profile"

	"github.com/symreplay/symreplay/internal/read/protowire"
)

// The field numbers of profile.proto that are read or written here.
const (
	profileSampleType  = 1
	profileSample      = 2
	profileMapping     = 3
	profileLocation    = 4
	profileFunction    = 5
	profileString      = 6
	profileDuration    = 10
	profilePeriodType  = 11
	profilePeriod      = 12
	profileComment     = 13
	profileDefaultType = 14

	sampleLocation      = 1
	sampleValue         = 2
	sampleLabel         = 3
	mappingHasFunctions = 7 // then filenames, line numbers and inline frames
	locationLine        = 4
)

const encoderBuffer = 128 << 10

// encoder writes a profile.proto field by field. The package profile would need all
// of it in memory, as structures and again as bytes.
type encoder struct {
	out     *bufio.Writer // keeps its first error for finish
	strings table[string]
	scratch []byte
}

func newEncoder(w io.Writer) *encoder {
	e := &encoder{out: bufio.NewWriterSize(w, encoderBuffer)}
	e.text("")
	return e
}

// text returns a string's place in the profile's table.
func (e *encoder) text(s string) uint64 { return uint64(intern(&e.strings, s)) }

func (e *encoder) message(field uint64, body []byte) {
	_, _ = e.out.Write(appendMessage(e.out.AvailableBuffer(), field, body))
}

// numbers writes a message whose fields are numbers.
func (e *encoder) numbers(field uint64, values ...uint64) {
	e.scratch = appendNumbers(e.scratch[:0], 1, values...)
	e.message(field, e.scratch)
}

func (e *encoder) number(field, value uint64) {
	_, _ = e.out.Write(appendNumbers(e.out.AvailableBuffer(), field, value))
}

// finish writes the strings.
func (e *encoder) finish() error {
	for _, s := range e.strings.list {
		_, _ = e.out.Write(appendMessage(e.out.AvailableBuffer(), profileString, s))
	}
	return e.out.Flush()
}

// appendLineFields appends a location's lines.
func appendLineFields(b []byte, lines []profile.Line) []byte {
	var buf [3 * (1 + binary.MaxVarintLen64)]byte
	for _, l := range lines {
		b = appendMessage(b, locationLine, appendNumbers(buf[:0], 1, l.Function.ID, uint64(l.Line), uint64(l.Column)))
	}
	return b
}

// appendNumbers appends consecutive fields, leaving out those that are zero.
func appendNumbers(b []byte, firstField uint64, values ...uint64) []byte {
	for i, v := range values {
		if v != 0 {
			b = binary.AppendUvarint(append(b, byte(firstField+uint64(i))<<3), v)
		}
	}
	return b
}

func appendMessage[T []byte | string](b []byte, field uint64, body T) []byte {
	return append(binary.AppendUvarint(append(b, byte(field)<<3|protowire.Bytes), uint64(len(body))), body...)
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
