package symbolize

import (
	"context"
	"runtime"
	"time"
)

// quickTurn is enough to decode all of libc twice.
const quickTurn = 250 * time.Millisecond

// turns bounds how many newly loaded files all batches decode at once. A file in
// use cannot be released, so decoding dozens would overshoot the budget, and be
// no faster than one for each core. A file that takes long moves to a second
// lane, where it holds up no other.
type turns struct{ quick, slow chan struct{} }

func newTurns() turns {
	cores := runtime.GOMAXPROCS(0)
	return turns{make(chan struct{}, cores), make(chan struct{}, max(cores, 4))}
}

func (t turns) allTaken() bool { return len(t.quick) == cap(t.quick) }

// take waits for a turn, which done ends.
func (t turns) take(ctx context.Context) (done func(), err error) {
	select {
	case t.quick <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	finished := make(chan struct{})
	timer := time.AfterFunc(quickTurn, func() {
		select {
		case t.slow <- struct{}{}:
			<-t.quick
			<-finished
			<-t.slow
		case <-finished:
			<-t.quick
		}
	})
	return func() {
		close(finished)
		if timer.Stop() {
			<-t.quick
		}
	}, nil
}

// mappingTurns bounds how many loads map, read and unmap files at once, in the
// whole process. They queue for the same locks in any case, and each would wait
// there with megabytes resident that no budget counts.
var mappingTurns = newTurns()

// mappingTurn is one goroutine's place in mappingTurns. The zero value has none.
type mappingTurn struct{ done func() }

func (t *mappingTurn) take() {
	t.done, _ = mappingTurns.take(context.Background()) // fails only if cancelled
}

func (t *mappingTurn) leave() {
	if t.done != nil {
		t.done()
		t.done = nil
	}
}
