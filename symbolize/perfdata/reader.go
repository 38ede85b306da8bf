package perfdata

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/symreplay/symreplay/internal/kernel"
	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/options"
	"github.com/symreplay/symreplay/internal/process"
	"github.com/symreplay/symreplay/internal/read/input"
	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/internal/sample"
	"github.com/symreplay/symreplay/internal/store"
	"github.com/symreplay/symreplay/symbolize"
)

// progressEvery is the number of records between reports of progress.
const progressEvery = 1024

// Reader is a perf.data as a [symbolize.Recording]. It is for one goroutine at a
// time. Its memory depends on perf's buffer size, the live processes and their
// files, and not on the recording's length.
//
// It reads a file ahead, and unwinds and names its samples on as many cores as
// WithConcurrency allows. So that the order of warnings does not depend on that,
// those about binaries come when the file has been read, or at Close.
type Reader struct {
	in       *input.Stream
	folder   string // that perf record made, if it did
	pipe     *pipe  // nil unless the input may still be growing
	records  *perffile.Reader
	file     io.ReaderAt // the records once more, or nil if they are streamed
	size     int64       // of the records' input; zero for a stream
	settings *options.Set
	read     int64
	began    bool
	closed   bool

	files        *store.Files
	closeFiles   func() error
	processes    *process.Processes
	surveyed     bool // the processes have the survey of JITs
	kernel       recordedKernel
	execs        execs
	gaps         gaps
	lateList     lateList
	embedded     embedded
	identity     *identity
	notes        model.Notes
	interpreters sample.Interpreters

	namer    *process.Namer
	pipeline pipeline
	deferred deferred
	warn     func(error) // the caller's; settings.Warn waits for its turn
	// sample is what Next returned last, and space its program.
	sample symbolize.Sample
	space  *process.Process
}

var (
	_ symbolize.Recording  = (*Reader)(nil)
	_ symbolize.CodeLister = (*Reader)(nil)
)

// Open opens the recording at path: a file, or the folder that --threads or --kcore
// makes. It reads the header, and what WithPerfMap, WithJitdump and WithKallsyms
// name; all other files are opened when a sample needs them.
// It also takes WithRoot, WithFiles, WithBudget, WithoutLines,
// WithConcurrency, WithWarnings and WithProgress.
func Open(path string, opts ...symbolize.Option) (*Reader, error) {
	in, err := input.Open(headOf(path))
	if err != nil {
		return nil, err
	}
	return newReader(in, opts)
}

// headOf returns the file that has a recording's header.
func headOf(path string) string {
	head := filepath.Join(path, perffile.FolderHead)
	if _, err := os.Stat(head); err == nil {
		return head
	}
	return path
}

// NewReader is Open for a recording that r gives, which stays the caller's to
// close; name is for messages. One in pipe mode is replayed as it arrives, until
// a JIT map is needed: that is complete only when the recording is, so the rest
// waits in a temporary file. One in file mode has its build IDs at the end, so it
// goes to such a file at once, unless r is a regular *os.File and not gzipped.
func NewReader(name string, r io.Reader, opts ...symbolize.Option) (*Reader, error) {
	in, err := input.New(name, r)
	if err != nil {
		return nil, err
	}
	return newReader(in, opts)
}

func newReader(in *input.Stream, opts []symbolize.Option) (*Reader, error) {
	set := options.For("The reader of perf.data", options.Replay|options.Maps|options.Kernel, opts)
	r := &Reader{in: in, settings: set, namer: process.NewNamer()}
	r.warn, r.settings.Warn = r.settings.Warn, r.warnInTurn
	forFiles := *r.settings
	forFiles.Warn = r.warnOfFile
	var err error
	r.file, err = r.openRecords()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	r.files, r.closeFiles = store.ForReplay(forFiles.Store())
	r.identity = &identity{Reader: r}
	r.execs = execs{loaded: map[int32]bool{}, sites: map[fileOffset]bool{}}
	r.embedded = embedded{jit: map[*perffile.File]bool{}, renamed: map[processSite]symbolize.Site{}, demangled: map[string]string{}}
	if in.File != nil && filepath.Base(in.File.Name()) == perffile.FolderHead {
		r.folder = filepath.Dir(in.File.Name())
	}
	r.kernel.Kernel, err = kernel.New(r.files, forFiles.Kernel())
	if err == nil {
		r.records.OnKernelSample = r.readKernelAhead
		err = r.newProcesses()
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// openRecords returns the file that holds them, or nil if they are streamed.
func (r *Reader) openRecords() (_ io.ReaderAt, err error) {
	if r.in.File == nil && !r.settings.JIT().MapsGiven() && !perffile.NeedsSeeking(r.in.Head()) {
		var stream io.Reader = r.in
		if r.in.Size == 0 {
			r.pipe = &pipe{Reader: r.in}
			stream = r.pipe
		}
		r.records, err = perffile.OpenStream(r.in.Name, stream, r.settings.Warn)
		return nil, err
	}
	// A gzip stream that ends early leaves a file that does, which has its own warning.
	file, damage, err := r.in.Seekable()
	if err != nil {
		return nil, err
	}
	if damage != nil && !errors.Is(damage, input.ErrCut) {
		r.settings.Warn(fmt.Errorf("%s: %w", r.in.Name, damage))
	}
	stat, err := file.Stat()
	if err != nil {
		return nil, err
	}
	r.size = stat.Size()
	r.records, err = perffile.Open(r.in.Name, file, r.size, r.settings.Warn)
	return file, err
}

// Next returns the next sample in time order, or io.EOF after the last. The
// Sample and its slices are reused by the next call, and must not be changed.
// Once the files that it needs are loaded, it allocates nothing.
func (r *Reader) Next(ctx context.Context) (*symbolize.Sample, error) {
	if r.closed {
		return nil, fs.ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	b, i, err := r.nextDraft(ctx)
	if err != nil {
		if err != ctx.Err() {
			r.deferred.release(r.warn)
		}
		return nil, err
	}
	r.deferred.catchUp(b.first + int64(i))
	d, stack := &b.drafts[i], b.stacks[i]
	d.describe(&r.sample)
	sample.DeferStack(&r.sample, b.sites[stack.start:stack.end])
	if !r.settings.DeferStacks {
		sample.ExpandStack(&r.sample)
	}
	r.sample.Stop, r.space = stack.stop, d.space
	r.interpreters.Add(&r.sample, d.space.HasJIT())
	return &r.sample, nil
}

func (r *Reader) nextRecord(ctx context.Context) (*perffile.Record, error) {
	rec, err := r.nextInOrder(ctx)
	r.read++
	if r.read%progressEvery == 0 || err == io.EOF {
		r.reportProgress()
	}
	return rec, err
}

// warnInTurn is for what reading finds.
func (r *Reader) warnInTurn(err error) {
	if r.size == 0 {
		r.warn(err)
	} else {
		r.deferred.inTurn(func() { r.warn(err) })
	}
}

// warnOfFile is for what unwinding and naming find.
func (r *Reader) warnOfFile(err error) {
	if r.size == 0 || !r.deferred.hold(err) {
		r.warn(err)
	}
}

func (r *Reader) reportProgress() {
	if r.size > 0 {
		r.settings.Progress(r.records.Progress())
	} else {
		r.settings.Progress(r.in.Consumed(), r.in.Size)
	}
}

// Summary describes the recording. It is complete once Next has returned io.EOF.
func (r *Reader) Summary() symbolize.Summary {
	sum := symbolize.Summary{
		Format:     symbolize.FormatPerfData,
		Lost:       r.records.Lost(),
		Skipped:    r.records.Skipped,
		Unverified: r.files.Unverified(),
		Notes:      slices.Concat([]string(r.notes), r.kernel.Notes(), r.processes.Notes(), r.interpreters.Notes()),
	}
	for _, e := range r.records.Events {
		event := symbolize.Event{Name: e.Name, Unit: "count"}
		if e.CountsTime() {
			event.Unit = "nanoseconds"
		}
		if !e.Dummy() && !slices.Contains(sum.Events, event) {
			sum.Events = append(sum.Events, event)
		}
	}
	if n := r.records.Late; n > 0 {
		sum.Notes = append(sum.Notes, fmt.Sprintf("Records that lie too late in the file to be put in time order: %d. Samples near them may lack a mapping.", n))
	}
	if n := r.records.Chainless; n > 0 {
		sum.Notes = append(sum.Notes, fmt.Sprintf("Samples whose thread was not seen to leave the kernel, so that their deferred user frames are missing: %d.", n))
	}
	return sum
}

// JITCode lists the generated code of process pid, if the last sample was of it.
func (r *Reader) JITCode(pid int) iter.Seq[symbolize.JITCode] {
	if r.closed || r.space == nil || pid != r.sample.PID {
		return func(func(symbolize.JITCode) bool) {}
	}
	return r.space.JITCode()
}

// Close releases the recording, its JIT maps and, unless they came from
// WithFiles, its binaries. Names and Mappings that it gave stay valid.
func (r *Reader) Close() error {
	if r.closed {
		return nil
	}
	r.closed = true
	r.pipeline.stop()
	r.deferred.release(r.warn)
	r.records.Close()
	if r.processes != nil {
		_ = r.processes.Close() // its maps were only read
	}
	return errors.Join(r.closeFiles(), r.pipe.close(), r.in.Close())
}
