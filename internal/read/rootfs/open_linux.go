package rootfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// Should a pipe or a terminal be swapped in, opening it must have no effect.
const openFlags = os.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY

// isSynthetic reports whether f is one of the kernel's files, which claim to be
// regular though reading some of them blocks (/proc/kmsg, trace_pipe).
func isSynthetic(f *os.File) bool {
	var st unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &st) != nil {
		return false
	}
	switch uint32(st.Type) {
	case unix.PROC_SUPER_MAGIC, unix.SYSFS_MAGIC, unix.DEBUGFS_MAGIC, unix.TRACEFS_MAGIC:
		return true
	}
	return false
}
