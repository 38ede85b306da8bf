//go:build !linux

package locate

import (
	"io/fs"
	"os"
)

// stampOf gives no inode, since only recordings of Linux have one to compare.
func stampOf(_ *os.File, info fs.FileInfo) Stamp {
	if info == nil {
		return Stamp{}
	}
	return Stamp{Written: info.ModTime(), Changed: info.ModTime()}
}
