//go:build linux && (amd64 || arm64)

package main

import (
	"syscall"
	"unsafe"
)

// heap is memory for code, which is never writable and executable at once.
type heap []byte

func newHeap(size int) (heap, error) {
	return syscall.Mmap(-1, 0, size, syscall.PROT_READ, syscall.MAP_PRIVATE|syscall.MAP_ANON)
}

// put copies code into the heap, and returns its address.
func (h heap) put(offset int, code []byte) (uint64, error) {
	if err := syscall.Mprotect(h, syscall.PROT_READ|syscall.PROT_WRITE); err != nil {
		return 0, err
	}
	copy(h[offset:], code)
	addr := uint64(uintptr(unsafe.Pointer(&h[offset])))
	flushCode(addr, uint64(len(code)))
	return addr, syscall.Mprotect(h, syscall.PROT_READ|syscall.PROT_EXEC)
}

func (h heap) free() error { return syscall.Munmap(h) }

// call runs the code at addr, with n in the first register.
func call(addr, n uint64)
