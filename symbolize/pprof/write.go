package pprof

import (
	"cmp"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/symreplay/symreplay/internal/text"
	"github.com/symreplay/symreplay/symbolize"
)

// The names of the first sample type and of the labels.
const (
	samplesType = "samples"
	labelPID    = "pid"
	labelTID    = "tid"
	labelThread = "thread"
	labelEvent  = "event"
	labelState  = "state"
	labelStop   = "stop"
)

// Write writes the samples so far as a gzipped profile.proto.
//
// Its first sample type counts samples, and each event has one more for the sum of
// its periods. The first is the default, unless one event has unequal periods.
// Samples have the labels pid, tid, thread, state
// and stop where those are known, and event if there are several. The label
// caller-inferred lists the frames that have that flag.
func (p *Profile) Write(w io.Writer) error { return compress(w, p.encode) }

func (p *Profile) encode(w io.Writer) error {
	e := newEncoder(w)
	var events []string
	for _, l := range p.labels.list {
		if l.event != "" && !slices.Contains(events, l.event) {
			events = append(events, l.event)
		}
	}
	p.encodeTypes(e, events)
	p.encodeSamples(e, events)
	for _, m := range p.programFirst() {
		e.numbers(profileMapping, m.ID, m.Start, m.Limit, m.Offset, e.text(m.File), e.text(m.BuildID),
			bit(m.HasFunctions), bit(m.HasFilenames), bit(m.HasLineNumbers), bit(m.HasInlineFrames))
	}
	var b []byte
	for i, l := range p.locations.list {
		b = append(appendNumbers(b[:0], 1, uint64(i+1), uint64(l.mapping+1), l.addr), p.lines.list[l.lines]...)
		e.message(profileLocation, b)
	}
	p.functions.nameNamesakes()
	for _, fn := range p.functions.list {
		e.numbers(profileFunction, fn.ID, e.text(fn.Name), e.text(fn.SystemName), e.text(fn.Filename), uint64(fn.StartLine))
	}
	e.number(profileDuration, uint64(p.last-p.first))
	for _, comment := range comments(p.summary) {
		e.number(profileComment, e.text(comment))
	}
	return e.finish()
}

func (p *Profile) encodeTypes(e *encoder, events []string) {
	e.numbers(profileSampleType, e.text(samplesType), e.text("count"))
	for _, event := range events {
		e.numbers(profileSampleType, e.text(text.Printable(event)), e.text(p.unit(event)))
	}
	byDefault := samplesType
	if len(events) == 1 {
		var count, period int64
		for _, s := range p.stacks.list {
			count, period = count+s.count, period+s.period
		}
		e.numbers(profilePeriodType, e.text(text.Printable(events[0])), e.text(p.unit(events[0])))
		e.number(profilePeriod, uint64(period/max(count, 1)))
		if p.Weighted() {
			byDefault = text.Printable(events[0])
		}
	}
	e.number(profileDefaultType, e.text(byDefault))
}

func (p *Profile) encodeSamples(e *encoder, events []string) {
	encoded := make([][]byte, len(p.labels.list))
	for i, l := range p.labels.list {
		if len(events) < 2 {
			l.event = ""
		}
		encoded[i] = l.encode(e)
	}
	var sample, packed []byte
	for _, s := range p.stacks.list {
		l, inferred := s.labels, s.key[s.inferredAt:]
		sample = appendMessage(sample[:0], sampleLocation, s.key[:s.inferredAt])
		packed = binary.AppendUvarint(packed[:0], uint64(s.count))
		for _, event := range events {
			packed = binary.AppendUvarint(packed, bit(event == p.labels.list[l].event)*uint64(s.period))
		}
		sample = appendLabel(appendMessage(sample, sampleValue, packed), e, labelInferred, inferred, 0)
		sample = append(sample, encoded[l]...)
		e.message(profileSample, sample)
	}
}

func (p *Profile) unit(event string) string {
	for _, e := range p.summary.Events {
		if e.Name == event && e.Unit != "" {
			return text.Printable(e.Unit)
		}
	}
	if strings.HasSuffix(event, "-clock") {
		return "nanoseconds"
	}
	return "count"
}

func (l *labels) encode(e *encoder) []byte {
	b := appendLabel(nil, e, labelEvent, l.event, 0)
	b = appendLabel(b, e, labelState, l.state, 0)
	b = appendLabel(b, e, labelStop, l.stop, 0)
	b = appendLabel(b, e, labelThread, l.thread, 0)
	b = appendLabel(b, e, labelPID, "", l.pid)
	return appendLabel(b, e, labelTID, "", l.tid)
}

// appendLabel appends a sample's label, if it has a word or a number.
func appendLabel(b []byte, e *encoder, key, word string, number int) []byte {
	if word == "" && number == 0 {
		return b
	}
	e.scratch = appendNumbers(e.scratch[:0], 1, e.text(key), e.text(text.Printable(word)), uint64(number))
	return appendMessage(b, sampleLabel, e.scratch)
}

func comments(s symbolize.Summary) []string {
	lines := s.AllNotes()
	for i := range lines {
		lines[i] = text.Printable(lines[i])
	}
	return lines
}

// compress uses the fastest level, since the default costs as much as half of
// the naming. It works while write goes on, on another core.
func compress(w io.Writer, write func(io.Writer) error) error {
	z, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	from, to := io.Pipe()
	var writing sync.WaitGroup
	defer writing.Wait()
	defer from.Close()
	writing.Go(func() { to.CloseWithError(write(to)) })
	_, err = io.CopyBuffer(struct{ io.Writer }{z}, from, make([]byte, encoderBuffer))
	return cmp.Or(err, z.Close())
}
