package pprof

import (
	"cmp"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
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
func (p *Profile) Write(w io.Writer) error {
	out := &profile.Profile{
		SampleType:        []*profile.ValueType{{Type: samplesType, Unit: "count"}},
		DefaultSampleType: samplesType,
		Mapping:           programFirst(p.mappings.list),
		Location:          p.locations.list,
		Function:          p.functions.list,
		DurationNanos:     int64(p.last - p.first),
		Comments:          comments(p.summary),
	}
	columns := make(map[string]int)
	for _, l := range p.labels.list {
		if l.event != "" && columns[l.event] == 0 {
			columns[l.event] = len(out.SampleType)
			out.SampleType = append(out.SampleType, &profile.ValueType{Type: text.Printable(l.event), Unit: p.unit(l.event)})
		}
	}
	var count, period int64
	for _, s := range p.stacks.list {
		l, locations := p.expand(s)
		sample := &profile.Sample{Location: locations, Value: make([]int64, len(out.SampleType))}
		sample.Value[columns[l.event]] = s.period
		sample.Value[0] = s.count
		if len(columns) < 2 {
			l.event = ""
		}
		l.attach(sample)
		out.Sample = append(out.Sample, sample)
		count, period = count+s.count, period+s.period
	}
	if len(columns) == 1 {
		out.PeriodType, out.Period = out.SampleType[1], period/max(count, 1)
		if p.Weighted() {
			out.DefaultSampleType = out.PeriodType.Type
		}
	}
	return compress(w, out.WriteUncompressed)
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

func (l *labels) attach(s *profile.Sample) {
	s.Label, s.NumLabel = make(map[string][]string), make(map[string][]int64)
	for key, value := range map[string]string{labelThread: l.thread, labelEvent: l.event, labelState: l.state, labelStop: l.stop, labelInferred: l.inferred} {
		if value != "" {
			s.Label[key] = []string{text.Printable(value)}
		}
	}
	for key, value := range map[string]int{labelPID: l.pid, labelTID: l.tid} {
		if value != 0 {
			s.NumLabel[key] = []int64{int64(value)}
		}
	}
}

func comments(s symbolize.Summary) []string {
	lines := s.AllNotes()
	for i := range lines {
		lines[i] = text.Printable(lines[i])
	}
	return lines
}

var notProgram = regexp.MustCompile(`^$|^\[|^//anon|\.so($|[. ])|\.(map|dump)$`)

// programFirst orders mappings for pprof, which takes the first for the program.
func programFirst(mappings []*profile.Mapping) []*profile.Mapping {
	mappings = slices.Clone(mappings)
	if i := slices.IndexFunc(mappings, func(m *profile.Mapping) bool { return !notProgram.MatchString(m.File) }); i > 0 {
		mappings[0], mappings[i] = mappings[i], mappings[0]
	}
	return mappings
}

// compress uses the fastest level, since the default costs as much as half of
// the naming.
func compress(w io.Writer, write func(io.Writer) error) error {
	z, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	err = write(z)
	return cmp.Or(err, z.Close())
}
