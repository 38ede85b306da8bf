package pprof

import (
	"fmt"
	"slices"

	"github.com/google/pprof/profile"
)

// columns says which of a sample's values are its Count and its Period.
type columns struct {
	count, period int
	// divisor turns the count column into a number of samples.
	divisor int64
}

// chooseColumns prefers a true count of samples. A heap or contention profile has
// its counts just before its amounts. Failing both, the amount is the count.
func chooseColumns(p *profile.Profile) columns {
	types := p.SampleType
	index := func(name string) int {
		return slices.IndexFunc(types, func(t *profile.ValueType) bool { return t.Type == name })
	}
	c := columns{count: index(samplesType), period: index(p.DefaultSampleType), divisor: 1}
	if c.period < 0 || c.period == c.count || p.DefaultSampleType == "" {
		c.period = len(types) - 1 // pprof's own default
	}
	switch {
	case c.count >= 0 || c.period < 0:
	case types[c.period].Unit == "count":
		c.count = c.period
	case c.period > 0 && types[c.period-1].Unit == "count":
		c.count = c.period - 1
	default:
		c.count = c.period
		if t := p.PeriodType; p.Period > 0 && t != nil && t.Type == types[c.period].Type && t.Unit == "nanoseconds" {
			c.divisor = p.Period
		}
	}
	return c
}

func (c columns) countOf(s *profile.Sample) int64 {
	n := s.Value[c.count]
	if n > 0 {
		return max(n/c.divisor, 1)
	}
	return n
}

// note explains a count that is not of samples.
func (c columns) note(p *profile.Profile) string {
	if c.count < 0 || p.SampleType[c.count].Type == samplesType || c.divisor != 1 {
		return ""
	}
	t := p.SampleType[c.count]
	return fmt.Sprintf("The profile does not count samples, so these figures are its %s (%s).", t.Type, t.Unit)
}
