//go:build !unix && !windows

package mapfile

import "os"

const nonblock = 0

// mmap reads the file whole, on a system that cannot map it.
func mmap(f *os.File, size int) ([]byte, error) {
	data := make([]byte, size)
	_, err := f.ReadAt(data, 0)
	return data, err
}

func munmap([]byte) error { return nil }

func dropPages([]byte) {}
