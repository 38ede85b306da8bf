package mapfile

import (
	"os"
	"sync"
	"unsafe"
)

// mapped lists the live mappings. Parsers are given plain bytes, which may lie
// on the heap, where dropping pages would zero them; so Release must check.
var mapped struct {
	sync.RWMutex
	sizes map[uintptr]int
}

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

func remember(data []byte) {
	mapped.Lock()
	defer mapped.Unlock()
	if mapped.sizes == nil {
		mapped.sizes = map[uintptr]int{}
	}
	mapped.sizes[address(data)] = len(data)
}

func forget(data []byte) {
	mapped.Lock()
	defer mapped.Unlock()
	delete(mapped.sizes, address(data))
}

// Release lets the system take the whole pages of b out of this process's
// resident memory. They stay readable and come back on demand. It does nothing
// unless b is part of a File's Data. It costs a system call and a scan of the
// live mappings, so call it for megabytes at a time.
func Release(b []byte) {
	start, page := address(b), uintptr(os.Getpagesize())
	head := int(-start & (page - 1))
	whole := (len(b) - head) &^ int(page-1)
	if whole <= 0 {
		return
	}
	mapped.RLock()
	defer mapped.RUnlock()
	for base, size := range mapped.sizes {
		if start-base < uintptr(size) {
			dropPages(b[head : head+whole])
			return
		}
	}
}

// Release lets the system take the whole pages of part out of this process's
// resident memory. They stay readable and come back on demand. It costs a system
// call, so call it for megabytes at a time.
//
// It does nothing unless part lies in Data: on the heap, dropping pages would
// zero them.
func (f *File) Release(part []byte) {
	offset, page := address(part)-address(f.Data), uintptr(os.Getpagesize())
	if offset >= uintptr(len(f.Data)) {
		return
	}
	start, end := (offset+page-1)&^(page-1), (offset+uintptr(len(part)))&^(page-1)
	if start < end {
		dropPages(f.Data[start:end])
	}
}
