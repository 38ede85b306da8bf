package perfdata

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/symreplay/symreplay/internal/kernel"
	"github.com/symreplay/symreplay/internal/read/hostkernel"
	"github.com/symreplay/symreplay/internal/read/rootfs"
)

// kernelPath is perf's name for the kernel itself.
const kernelPath = "[kernel.kallsyms]"

// recordedKernel is the recorded kernel.
type recordedKernel struct {
	*kernel.Kernel
	described bool
	// highHalf says that the kernel's mapping lies above all user addresses.
	highHalf bool
}

func (recordedKernel) hostRelease() string { return hostkernel.This.Release() }

// describeKernel waits for the first kernel address, by when a pipe too has said
// all that it will. Many recordings have none.
func (r *Reader) describeKernel() {
	r.kernel.described = true
	info, err := r.kernelInfo(), error(nil)
	info.Symbols, err = r.savedKallsyms()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.settings.Warn(err)
	}
	r.kernel.SetInfo(info)
	r.kernel.Preload() // it can take longer than all the rest of a short recording
}

// readKernelAhead has another core read the symbols while the first records are put in order.
func (r *Reader) readKernelAhead() {
	if r.folder == "" && !r.records.Simpleperf && !r.kernel.described { // those have their own
		r.kernel.SetInfo(r.kernelInfo())
		r.kernel.ReadAhead()
	}
}

func (r *Reader) kernelInfo() kernel.Info {
	records := r.records
	info := kernel.Info{Release: records.Release, Began: records.Wall}
	info.File.BuildID = cmp.Or(records.BuildIDs[kernelPath], records.BuildIDs[records.Kernel])
	if !strings.HasPrefix(records.Kernel, "[") {
		info.File.Path = records.Kernel
	}
	if !records.Wall.IsZero() {
		info.Booted = records.Wall.Add(-time.Duration(records.WallAt))
	}
	return info
}

// savedKallsyms reads the list that simpleperf puts in a record, and perf record
// --kcore in its folder.
func (r *Reader) savedKallsyms() (*kernel.Kallsyms, error) {
	if text := r.records.Kallsyms; len(text) > 0 {
		return kernel.ReadKallsyms(r.in.Name+": its kernel symbols", bytes.NewReader(text), r.settings.Warn)
	}
	if r.folder == "" {
		return nil, fs.ErrNotExist
	}
	file, err := rootfs.Open(r.folder, "kcore_dir/kallsyms")
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	return kernel.ReadKallsyms(file.Name(), file, r.settings.Warn)
}
