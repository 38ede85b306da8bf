package locate

// Lacking reports whether the binary, its debug file or its supplement was looked for
// in vain.
func (f *Found) Lacking() bool { return len(f.missing) > 0 }

// MarkDegraded has Degraded hold for err.
func MarkDegraded(err error) error { return degradedError{err} }
