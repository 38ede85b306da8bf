package locate

import (
	"time"

	"github.com/symreplay/symreplay/internal/read/rootfs"
)

// Stamp is what this host's file system says of a file. What it does not say is zero.
type Stamp struct {
	Device, Inode, Generation uint64
	// Written is when the contents last changed, or were said to have. Changed is when
	// anything did, the file's name included, and cannot be set back.
	Written, Changed time.Time
}

// StampAt returns the Stamp of the regular file at a path of this host.
func StampAt(path string) Stamp {
	file, err := rootfs.Open("", path)
	if err != nil {
		return Stamp{}
	}
	defer file.Close()
	info, _ := file.Stat() // nil if that fails
	return stampOf(file, info)
}

// SameInode reports whether s is of the inode that was mapped. Numbers are reused at
// once, which the generation shows where the file system tells it. The devices may
// differ, as overlayfs and btrfs give perf another one than they give stat.
func (s *Stamp) SameInode(e *Evidence) bool {
	return e.Inode != 0 && s.Inode == e.Inode && (s.Generation == e.Generation || s.Generation == 0 || e.Generation == 0)
}

// untouched reports whether s is of the very file that was mapped, as it was then.
func (s *Stamp) untouched(e *Evidence) bool {
	if !s.SameInode(e) {
		return false
	}
	if s.Device != e.Device {
		return s.olderThan(e.Mapped)
	}
	// A new name or link changes nothing that ran, but a reused number may come with
	// an old time of writing.
	reused := (s.Generation == 0 || e.Generation == 0) && after(s.Changed, e.Mapped)
	return !reused && !after(s.Written, e.Mapped)
}

// Rewritten reports whether s is of the inode that was mapped, with later contents.
func (s *Stamp) Rewritten(e *Evidence) bool {
	return s.SameInode(e) && s.Device == e.Device && after(s.Written, e.Mapped)
}

// Replaced reports whether s is of another file than was mapped from the same file
// system, and got its place later.
func (s *Stamp) Replaced(e *Evidence) bool {
	return e.Local && e.Inode != 0 && s.Inode != 0 && s.Device == e.Device && !s.SameInode(e) && after(s.Changed, e.Mapped)
}

func (s *Stamp) olderThan(t time.Time) bool {
	return !t.IsZero() && !s.Changed.IsZero() && !s.Changed.After(t)
}

// after is false if the second time is unknown.
func after(a, b time.Time) bool { return !b.IsZero() && a.After(b) }
