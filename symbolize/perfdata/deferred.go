package perfdata

import (
	"cmp"
	"slices"
	"sync"
)

// deferred holds back what reading ahead would make happen too early, or in an order
// that depends on the cores.
type deferred struct {
	mu sync.Mutex
	// drafted is the number of samples read so far.
	drafted int64
	calls   []deferredCall
	// faults are those of binaries, which the batches find in any order.
	faults []error
}

type deferredCall struct {
	after int64 // so many samples
	call  func()
}

// noteDraft counts a sample that has just been read.
func (d *deferred) noteDraft() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.drafted++
}

// inTurn has call made when the samples read so far have been returned and used.
func (d *deferred) inTurn(call func()) {
	d.mu.Lock()
	if d.drafted > 0 {
		d.calls = append(d.calls, deferredCall{d.drafted, call})
		call = func() {}
	}
	d.mu.Unlock()
	call()
}

// catchUp makes the calls that come before the sample with that number, from zero.
func (d *deferred) catchUp(sample int64) {
	d.mu.Lock()
	n := 0
	for n < len(d.calls) && d.calls[n].after <= sample {
		n++
	}
	ready := d.calls[:n]
	d.calls = d.calls[n:]
	d.mu.Unlock()
	for _, c := range ready {
		c.call()
	}
}

// hold keeps a fault for release. It reports false before the first sample is read.
func (d *deferred) hold(fault error) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.drafted > 0 {
		d.faults = append(d.faults, fault)
	}
	return d.drafted > 0
}

// release makes all the calls, and then warns of the faults in the order of their text.
func (d *deferred) release(warn func(error)) {
	d.catchUp(d.drafted)
	d.mu.Lock()
	faults := d.faults
	d.faults = nil
	d.mu.Unlock()
	slices.SortFunc(faults, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	for _, fault := range faults {
		warn(fault)
	}
}
