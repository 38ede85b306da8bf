package cli

import (
	"context"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/symreplay/symreplay/symbolize"
)

const (
	maxBatch = 1 << 18 // addresses
	// maxHeld bounds the text that waits for its turn. The lines of a large C++
	// library pass it, and the rest are then made again from what was decoded.
	maxHeld   = 32 << 20
	blockSize = 64 << 10
)

// A batchResolver is a Binary, or its Offsets.
type batchResolver interface {
	LookupEach(ctx context.Context, addrs []uint64, visit func(int, *symbolize.Result)) error
}

// A lookupBatch gathers the addresses of a binary that are at hand, names them in
// parallel, and prints them in their order. Without a binary it gathers nothing.
type lookupBatch struct {
	printer *lookupPrinter
	binary  batchResolver
	addrs   []uint64
	blocks  sync.Pool // of *[]byte, which lines are appended to
}

func (b *lookupBatch) add(ctx context.Context, q symbolize.Query) error {
	if b.binary == nil {
		return b.printer.answer(ctx, q)
	}
	b.addrs = append(b.addrs, q.Addr)
	if len(b.addrs) < maxBatch {
		return nil
	}
	return b.flush(ctx)
}

func (b *lookupBatch) flush(ctx context.Context) error {
	addrs := b.addrs
	b.addrs = b.addrs[:0]
	lines := make([][]byte, len(addrs))
	if len(addrs) > 1 {
		if err := b.format(ctx, addrs, lines); err != nil {
			return err
		}
	}
	for i, line := range lines {
		var err error
		if line == nil {
			err = b.printer.answer(ctx, symbolize.Query{Addr: addrs[i]})
		} else {
			_, err = b.printer.s.out.Write(line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// format makes the lines that fit in maxHeld.
func (b *lookupBatch) format(ctx context.Context, addrs []uint64, lines [][]byte) error {
	sites := addrs
	if b.printer.returns {
		sites = make([]uint64, len(addrs))
		for i, addr := range addrs {
			sites[i] = max(addr, 1) - 1
		}
	}
	var held atomic.Int64
	return b.binary.LookupEach(ctx, sites, func(i int, res *symbolize.Result) {
		if held.Load() > maxHeld {
			return
		}
		room, _ := b.blocks.Get().(*[]byte)
		if room == nil || cap(*room) < blockSize/16 {
			room = new(make([]byte, 0, blockSize))
			held.Add(blockSize)
		}
		line := b.printer.appendLine(*room, addrs[i], res)
		if len(line) > cap(*room) {
			held.Add(int64(cap(line)))
		}
		lines[i], *room = line, line[len(line):]
		b.blocks.Put(room)
	})
}

// input returns standard input, such that all that was asked is answered before each
// wait for more. A file never makes one wait.
func (b *lookupBatch) input(ctx context.Context) io.Reader {
	s := b.printer.s
	if f, ok := s.stdin.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return f
		}
	}
	return readerFunc(func(p []byte) (int, error) {
		if err := b.flush(ctx); err != nil {
			return 0, err
		}
		return s.flushingInput().Read(p)
	})
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(p []byte) (int, error) { return read(p) }
