package symbolize

import (
	"context"

	"github.com/symreplay/symreplay/internal/kernel"
	"github.com/symreplay/symreplay/internal/process"
)

// A Namer names each distinct address once, for a reader of recordings or a profiler.
// A file's code is named once for all the processes that map it, wherever they do. Those
// answers are the ones that Lookup keeps: they count against the budget of the Files, and go
// when the file is dropped or replaced. It does not notice a missing file that turns up
// later for a mapping that it has seen.
//
// It is safe for concurrent use, and serves one Kernel and the Processes of one Files.
type Namer process.Namer

// Name names each Site of a stack as p.Lookup does for its Addr and Return at t.
func (n *Namer) Name(ctx context.Context, p *Process, t Time, stack []Site) error {
	return (*process.Namer)(n).Name(ctx, (*process.Process)(p), t, stack)
}

// NameKernel is Name for addresses of the kernel.
func (n *Namer) NameKernel(ctx context.Context, k *Kernel, t Time, stack []Site) (err error) {
	return (*process.Namer)(n).NameKernel(ctx, (*kernel.Kernel)(k), t, stack)
}

// NewNamer returns a Namer that has no answers yet.
func NewNamer() *Namer {
	return (*Namer)(process.NewNamer())
}
