package mapfile

import (
	"os"
	"unsafe"
)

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

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }
