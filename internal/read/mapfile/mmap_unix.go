//go:build unix

package mapfile

import (
	"os"

	"golang.org/x/sys/unix"
)

const nonblock = unix.O_NONBLOCK

func mmap(f *os.File, size int) ([]byte, error) {
	return unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ, unix.MAP_PRIVATE)
}

func munmap(data []byte) error { return unix.Munmap(data) }

// dropPages is only advice, so its failure changes nothing.
func dropPages(b []byte) { _ = unix.Madvise(b, unix.MADV_DONTNEED) }
