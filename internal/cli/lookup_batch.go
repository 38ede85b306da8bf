package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/symreplay/symreplay/symbolize"
)

const (
	// A larger batch finds more of its tables in the processor's cache, but holds more
	// text. So it has minBatch addresses, or as many as make about batchText bytes.
	minBatch  = 1 << 13
	batchText = 2 << 20
	// maxHeld bounds the text that waits for its turn. Lines past it are made again
	// from what was decoded.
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
	indexed bool // the binary answers from an index
	addrs   []uint64
	// long says that a batch has filled, and demangles that one has had a mangled name since.
	long, demangles atomic.Bool
	fitting         atomic.Int64 // how many lines like the last batch's make batchText

	// A full batch is answered in the background while the next is read. That work owns
	// the output and the rest of these fields.
	answering errgroup.Group
	asked     []uint64
	lines     [][]byte
	blocks    [][]byte // that the lines lie in, kept from one batch to the next
}

func (b *lookupBatch) add(ctx context.Context, q symbolize.Query) error {
	if b.binary == nil {
		return b.printer.answer(ctx, q)
	}
	b.addrs = append(b.addrs, q.Addr)
	if len(b.addrs) < minBatch || int64(len(b.addrs)) < b.fitting.Load() {
		return nil
	}
	if !b.long.Swap(true) && !b.indexed {
		collector.postpone(firstDecodingHeap)
	}
	// The batch in the background may show that this one can be larger.
	if err := b.answering.Wait(); err != nil || int64(len(b.addrs)) < b.fitting.Load() {
		return err
	}
	b.asked, b.addrs = b.addrs, b.asked[:0]
	b.answering.Go(func() error { return b.answer(ctx) })
	return nil
}

// flush returns once all that was added has been printed.
func (b *lookupBatch) flush(ctx context.Context) error {
	if err := b.answering.Wait(); err != nil {
		return err
	}
	b.asked, b.addrs = b.addrs, b.asked[:0]
	return b.answer(ctx)
}

func (b *lookupBatch) answer(ctx context.Context) error {
	if b.indexed {
		return b.answerFromIndex(ctx)
	}
	b.lines = append(b.lines[:0], make([][]byte, len(b.asked))...)
	if len(b.asked) > 1 {
		if err := b.format(ctx); err != nil {
			return err
		}
	}
	for i, line := range b.lines {
		var err error
		if line == nil {
			err = b.printer.answer(ctx, symbolize.Query{Addr: b.asked[i]})
		} else {
			_, err = b.printer.s.out.Write(line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// answerFromIndex prints each line as it is made, since an index names a batch in order on
// one goroutine. Lookup would keep every answer, though none is asked for again.
func (b *lookupBatch) answerFromIndex(ctx context.Context) error {
	var writeErr error
	p := b.printer
	err := b.binary.LookupEach(ctx, b.sites(), func(i int, res *symbolize.Result) {
		if writeErr == nil {
			p.line = p.appendLine(p.line[:0], b.asked[i], res)
			_, writeErr = p.s.out.Write(p.line)
		}
	})
	return cmp.Or(err, writeErr)
}

// sites returns the addresses to name, which for return addresses lie inside the calls.
func (b *lookupBatch) sites() []uint64 {
	if !b.printer.returns {
		return b.asked
	}
	sites := make([]uint64, len(b.asked))
	for i, addr := range b.asked {
		sites[i] = max(addr, 1) - 1
	}
	return sites
}

// format makes the lines that fit in maxHeld.
func (b *lookupBatch) format(ctx context.Context) error {
	addrs, lines := b.asked, b.lines
	var (
		held   atomic.Int64
		unused sync.Pool // of *[]byte: what is left of a block
		mu     sync.Mutex
		taken  int // of b.blocks
	)
	nextBlock := func() *[]byte {
		held.Add(blockSize)
		mu.Lock()
		defer mu.Unlock()
		if taken == len(b.blocks) {
			b.blocks = append(b.blocks, make([]byte, 0, blockSize))
		}
		taken++
		return new(b.blocks[taken-1])
	}
	defer func() { b.fitting.Store(int64(len(addrs)) * batchText / max(held.Load(), blockSize)) }()
	return b.binary.LookupEach(ctx, b.sites(), func(i int, res *symbolize.Result) {
		if held.Load() > maxHeld {
			return
		}
		b.paceCollector(res)
		rest, _ := unused.Get().(*[]byte)
		if rest == nil || cap(*rest) < blockSize/16 {
			rest = nextBlock()
		}
		line := b.printer.appendLine(*rest, addrs[i], res)
		if len(line) > cap(*rest) {
			held.Add(int64(cap(line)))
		}
		lines[i], *rest = line, line[len(line):]
		unused.Put(rest)
	})
}

// paceCollector has it collect more often once the demangler makes garbage. A short list is done before any collection.
func (b *lookupBatch) paceCollector(res *symbolize.Result) {
	if b.demangles.Load() || len(res.Frames) == 0 || !b.long.Load() {
		return
	}
	if strings.HasPrefix(res.Frames[0].Symbol, "_Z") && !b.demangles.Swap(true) {
		collector.keep(&demanglingHeadroom)
	}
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
