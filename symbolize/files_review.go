package symbolize

import (
	"context"
	"time"

	"github.com/symreplay/symreplay/internal/read/mapfile"
)

// A loaded file can go out of date in two ways. A debug file that was missing
// may arrive, which is a miss that must expire like any other. And a file that
// is known only by its path may be replaced. So such a file is reviewed, in the
// background, by the first lookup after each MissTTL; a file that nobody uses
// costs the Finder nothing.

func (b *binaryFile) scheduleReview() {
	if len(b.wanted) > 0 || b.id.BuildID == "" {
		b.timer = time.AfterFunc(b.files.settings.MissTTL, func() { b.due.Store(true) })
	}
}

// touch notes a use. It writes only when there is news, so that lookups on
// several cores do not fight over a cache line.
func (b *binaryFile) touch() {
	if now := b.files.clock.Load(); b.used.Load() != now {
		b.used.Store(now)
	}
	if b.due.Load() && b.due.CompareAndSwap(true, false) {
		go b.review()
	}
}

// review drops the file if loading it again would give other answers.
func (b *binaryFile) review() {
	ticket, ok := b.gate.Enter()
	if !ok {
		return
	}
	// The gate is not held while the Finder works, so that the file can be dropped.
	wanted, loaded := b.wanted, b.images[0].info
	b.gate.Leave(ticket)

	ctx, cancel := b.files.loadContext(context.Background())
	defer cancel()
	outdated := false
	if loaded != nil && !b.layout.debugOnly {
		if img, _, err := findImage(ctx, b.files.finder, fileRequest{b.id, KindBinary}); err == nil {
			outdated = img.info == nil || !mapfile.Unchanged(loaded, img.info)
			img.close()
		}
	}
	for i := 0; i < len(wanted) && !outdated; i++ {
		if img, _, err := findImage(ctx, b.files.finder, wanted[i]); err == nil {
			outdated = true
			img.close()
		}
	}
	if outdated {
		b.files.drop(b)
	} else if !b.gate.Closed() {
		b.timer.Reset(b.files.settings.MissTTL)
	}
}
