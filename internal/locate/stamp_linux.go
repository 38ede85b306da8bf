package locate

import (
	"io/fs"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// getVersion is FS_IOC_GETVERSION: FS_IOC_GETFLAGS with 'v' for its 'f'.
const getVersion = unix.FS_IOC_GETFLAGS + ('v'-'f')<<8

func stampOf(file *os.File, info fs.FileInfo) Stamp {
	if info == nil {
		return Stamp{}
	}
	s := Stamp{Written: info.ModTime()}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		s.Device, s.Inode, s.Changed = uint64(stat.Dev), stat.Ino, time.Unix(stat.Ctim.Unix()) //nolint:unconvert // 32 bits on MIPS
	}
	// The request is for a long, but file systems write an int.
	var generation [2]uint32
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, file.Fd(), getVersion, uintptr(unsafe.Pointer(&generation))); errno == 0 {
		s.Generation = uint64(generation[0])
	}
	return s
}
