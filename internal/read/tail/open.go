package tail

import (
	"os"
	"sync/atomic"

	"github.com/symreplay/symreplay/internal/read/rootfs"
)

// OpenRegular opens a regular file of the host, and never waits on a pipe.
func OpenRegular(path string) (*os.File, error) { return rootfs.Open("", path) }

// maxHeld is how many files the whole program keeps open for later. A machine may
// have thousands of processes with a JIT, and a limit of 256 descriptors.
const maxHeld = 64

var held atomic.Int32

// Hold reports whether one more file may be kept open. If so, call Release when
// it is closed.
func Hold() bool {
	if held.Add(1) <= maxHeld {
		return true
	}
	Release()
	return false
}

// Release undoes a Hold.
func Release() { held.Add(-1) }
