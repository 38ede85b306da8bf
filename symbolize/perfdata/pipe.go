package perfdata

import (
	"fmt"
	"io"

	"github.com/symreplay/symreplay/internal/read/input"
)

// pipe is a recording that may still be being made.
//
// A runtime buffers its jitdump, and the JVM writes its map on exit. To name
// their code while they run would give stale names. So when a map is first
// needed, the rest of the recording is waited for, in a temporary file.
type pipe struct {
	io.Reader
	spool *input.Temp
}

// awaitEnd returns when the recording is complete. A nil pipe always is.
func (p *pipe) awaitEnd() (err error) {
	if p == nil || p.spool != nil {
		return nil
	}
	p.spool, err = input.CreateTemp()
	if err != nil {
		return err
	}
	n, err := io.Copy(p.spool, p.Reader)
	if err != nil && !input.Damaged(err) {
		return fmt.Errorf("keeping the recording until its JIT maps are complete: %w", err)
	}
	p.Reader = io.MultiReader(io.NewSectionReader(p.spool, 0, n), p.Reader)
	return nil
}

func (p *pipe) close() error {
	if p == nil || p.spool == nil {
		return nil
	}
	return p.spool.Close()
}
