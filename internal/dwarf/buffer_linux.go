package dwarf

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

const (
	minMapped = 64 << 10
	hugePage  = 2 << 20
)

// A buffer is room for an inflated section. A large one lies outside the Go
// heap, where it would let garbage pile up to its own size before a collection,
// and takes memory only as far as it is written.
type buffer struct {
	bytes   []byte
	mapped  bool
	cleanup runtime.Cleanup
}

func newBuffer(size int) (*buffer, error) {
	if size < minMapped {
		return &buffer{bytes: make([]byte, size)}, nil
	}
	bytes, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("no room to inflate %d bytes: %w", size, err)
	}
	if size >= hugePage {
		// Only advice. Faults on small pages cost half as much as inflating.
		_ = unix.Madvise(bytes, unix.MADV_HUGEPAGE)
	}
	b := &buffer{bytes: bytes, mapped: true}
	b.cleanup = runtime.AddCleanup(b, unmap, bytes)
	return b, nil
}

func (b *buffer) free() {
	if b.mapped {
		b.cleanup.Stop()
		unmap(b.bytes)
	}
	b.bytes, b.mapped = nil, false
}

// unmap can fail only for bytes that are not a mapping.
func unmap(bytes []byte) { _ = unix.Munmap(bytes) }
