package mapfile

import (
	"errors"
	"runtime/debug"
)

// ErrFault is the error for a memory fault in a mapped file.
var ErrFault = errors.New("the file was truncated, overwritten or unreadable while in use")

// Guard makes a memory fault on this goroutine recoverable. It goes with
// Recover, at the top of a function that reads mapped bytes:
//
//	defer mapfile.Recover(mapfile.Guard(), &err)
//
// Locks that are held below it must be released by defer.
func Guard() (previous bool) { return debug.SetPanicOnFault(true) }

// Recover undoes Guard, and sets *err to ErrFault if the function is ending in
// a memory fault. Any other panic, a nil dereference included, goes on.
func Recover(previous bool, err *error) {
	debug.SetPanicOnFault(previous)
	if r := recover(); r != nil {
		if _, fault := r.(interface{ Addr() uintptr }); !fault {
			panic(r)
		}
		*err = ErrFault
	}
}
