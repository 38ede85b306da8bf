// Package weight sums samples together with their periods.
//
// Unless told otherwise perf samples at a frequency, and adjusts the period as it
// goes. One sample of page-faults may then stand for 1 and the next for 10,000.
//
//	var periods weight.Periods
//	sum.Add(periods.Note(sample.Count, sample.Period))
package weight

import "math"

// An Amount is a number of samples, and the sum of their periods.
type Amount struct{ Samples, Weight int64 }

// Add adds b, which is not negative. A sum that would overflow stays at the limit.
func (a *Amount) Add(b Amount) {
	a.Samples += min(b.Samples, math.MaxInt64-a.Samples)
	a.Weight += min(b.Weight, math.MaxInt64-a.Weight)
}

// Of returns the weight or the samples.
func (a Amount) Of(byWeight bool) int64 {
	if byWeight {
		return a.Weight
	}
	return a.Samples
}

// Periods watches the samples of one event.
type Periods struct {
	// Differ says that counts of samples would give other shares than weights do.
	Differ bool
	first  int64
	seen   bool
}

// Note takes in a sample that stands for count samples, zero meaning one, and
// returns its Amount.
func (p *Periods) Note(count, period int64) Amount {
	a := Amount{max(count, 1), max(period, 0)}
	each := a.Weight
	if a.Samples > 1 {
		each /= a.Samples
	}
	if !p.seen {
		p.first, p.seen = each, true
	}
	p.Differ = p.Differ || each != p.first
	return a
}
