package object

import (
	"bytes"
	"fmt"
	"os"
	"time"

	"github.com/symreplay/symreplay/internal/read/mapfile"
)

// A canary is a few bytes of a mapped file, with what they were on opening.
//
// Reading past a truncated file's end faults, but the rest of its last page reads
// as zeros, and a file that is overwritten in place reads as the new one. Either
// would give wrong names in silence.
type canary struct {
	now []byte
	was string
}

// setCanaries picks the header, the build ID, and the last bytes that are not zero.
func (o *Object) setCanaries() {
	const size = 64
	if o.mapping == nil {
		return
	}
	data := o.mapping.Data
	lastPage := max(len(data)-MinPageSize, 0)
	end := lastPage + len(bytes.TrimRight(data[lastPage:], "\x00"))
	for _, b := range [][]byte{data[:min(size, len(data))], o.idBytes[:min(size, len(o.idBytes))], data[max(end-size, 0):end]} {
		o.canaries = append(o.canaries, canary{b, string(b)})
	}
}

// Intact returns an error that wraps [mapfile.ErrFault] if the file has been
// truncated or overwritten since it was mapped. It reads the mapping.
func (o *Object) Intact() error {
	for i := range o.canaries {
		if c := &o.canaries[i]; string(c.now) != c.was {
			return fmt.Errorf("%s: %w", o.Name, mapfile.ErrFault)
		}
	}
	return nil
}

// Rewritten asks the file system whether the mapped file has been written to. If its
// path leads elsewhere by now, it has no name to be written by.
func (o *Object) Rewritten() bool {
	if o.mapping == nil {
		return false
	}
	now, err := os.Stat(o.hostPath)
	return err == nil && os.SameFile(o.Info, now) && !mapfile.Unchanged(o.Info, now)
}

// awaitNextTick sees to it that a write from now on changes the file's time, which
// Linux takes from a clock that ticks as seldom as 100 times a second.
func (o *Object) awaitNextTick() {
	const tick = 10 * time.Millisecond
	if age := time.Since(o.Info.ModTime()); age >= 0 && age < tick {
		time.Sleep(tick - age)
	}
}

// Size returns the bytes of heap and of mapped file that the Object's contents take.
func (o *Object) Size() (heap, mapped int64) {
	const perSection = 160
	heap = perSection * int64(len(o.Sections))
	if o.mapping == nil {
		return heap + int64(cap(o.Bytes)), 0
	}
	return heap, int64(len(o.mapping.Data))
}

// Release lets the system take a part of Bytes out of resident memory.
func (o *Object) Release(part []byte) {
	if o.mapping != nil {
		o.mapping.Release(part)
	}
}

// Close unmaps the file. Nothing may read its bytes during the call or after it.
func (o *Object) Close() {
	if o.mapping != nil {
		_ = o.mapping.Close() // fails only for a range that is not mapped
	}
}
