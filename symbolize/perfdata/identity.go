package perfdata

import (
	"io"
	"strings"

	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/symbolize"
)

// identity gathers what the recording says of which file each mapping was.
type identity struct {
	*Reader
	file io.ReaderAt // the records once more, or nil if they are streamed
}

// describe adds that evidence to a user mapping.
func (r *identity) describe(rec *perffile.Record, m *symbolize.Mapping) {
	if m.File.Path == vdsoPath {
		m.File = r.vdso(*m, rec.Mmap.BuildID)
	}
}

const vdsoPath = "[vdso]"

// vdso tells apart the libraries that all go by one name, so that the host's own
// is never taken for another.
func (r *identity) vdso(m symbolize.Mapping, ownBuildID string) symbolize.FileID {
	info := &r.records.Info
	switch {
	case ownBuildID != "":
	case m.End <= 1<<32 && strings.Contains(info.Arch, "64"):
		return symbolize.FileID{Path: "[vdso32]", BuildID: info.BuildIDs["[vdso32]"]}
	case m.File.BuildID == "" && info.Release != "" && info.Release != r.kernel.hostRelease():
		return symbolize.FileID{Path: "[vdso of Linux " + info.Release + "]"}
	}
	return m.File
}
