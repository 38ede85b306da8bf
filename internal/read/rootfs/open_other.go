//go:build !linux

package rootfs

import (
	"os"
	"syscall"
)

// Should a pipe or a terminal be swapped in, opening it must have no effect.
const openFlags = os.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY

func isSynthetic(*os.File) bool { return false }
