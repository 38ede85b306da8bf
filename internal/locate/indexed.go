package locate

import "github.com/symreplay/symreplay/internal/object"

// Lacking reports whether the binary, its debug file or its supplement was looked for
// in vain.
func (f *Found) Lacking() bool { return len(f.missing) > 0 }

// MarkDegraded has Degraded hold for err.
func MarkDegraded(err error) error { return degradedError{err} }

// CheckKey returns an error that wraps ErrWrongBuild unless o goes by a canonical key.
func CheckKey(o *object.Object, key string) error {
	return (&Request{Kind: KindBinary, Part: object.Part{BuildID: key}}).check(o, false)
}
