package tail

import (
	"os"

	"github.com/symreplay/symreplay/internal/read/rootfs"
)

// OpenRegular opens a regular file of the host, and never waits on a pipe.
func OpenRegular(path string) (*os.File, error) { return rootfs.Open("", path) }
