package symbolize

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/symreplay/symreplay/internal/settings"
)

// jitFinder gives each program its JIT maps: those that the options name, or
// else those that the program itself wrote.
type jitFinder struct {
	opts      []Option
	settings  *settings.Settings
	recording recordingFacts // nil unless one of this module's readers feeds the set
	given     []*givenMap
	opened    map[*sharedMap]struct{}
	notes     settings.Notes
}

// recordingFacts is what a reader knows beyond the events that it has passed on.
// In a stream the answers improve with the first records, so they are asked late.
type recordingFacts interface {
	Clock() Clock
	// Wall returns the time of day at t, or the zero time.
	Wall(t Time) time.Time
	// AwaitEnd returns once the recording, and so each map, is complete.
	AwaitEnd() error
	// Ahead yields the process of each record of the whole recording, with the
	// path if it is a mapping. It yields nothing for a stream.
	Ahead() iter.Seq2[int, string]
}

func newJITFinder(opts []Option) (*jitFinder, error) {
	f := &jitFinder{opts: opts, settings: settings.Apply(opts), opened: map[*sharedMap]struct{}{}}
	f.recording, _ = f.settings.Clock.(recordingFacts)
	if !f.settings.MapsGiven() {
		return f, nil
	}
	return f, f.openGiven()
}

// jitState is what is known of one program's generated code.
type jitState struct {
	// generatesCode says that it has executable memory with no file behind it.
	generatesCode bool
	// dump is the path of its jitdump, once it has mapped one.
	dump string
	// looked says that there is no more to find until one of those changes.
	looked bool
	// maps are its own and its ancestors'.
	maps []*sharedMap
}

// sharedMap is closed when the last program that may run its code is gone.
type sharedMap struct {
	*JIT
	users int
}

func (s *jitState) use(space *Process, m *sharedMap) {
	if !slices.Contains(s.maps, m) {
		m.users++
		s.maps = append(s.maps, m)
		space.AddJIT(m.JIT)
	}
}

func (s *jitState) inherit() jitState {
	for _, m := range s.maps {
		m.users++
	}
	return jitState{generatesCode: s.generatesCode, maps: slices.Clone(s.maps)}
}

func (f *jitFinder) release(s *jitState) {
	for _, m := range s.maps {
		m.users--
		if m.users == 0 {
			delete(f.opened, m)
			_ = m.Close() // it was only read
		}
	}
	s.maps = nil
}

func (f *jitFinder) refresh() (err error) {
	for m := range f.opened {
		err = errors.Join(err, m.Refresh())
	}
	return err
}

func (f *jitFinder) close() (err error) {
	for m := range f.opened {
		err = errors.Join(err, m.Close())
	}
	clear(f.opened)
	return err
}

// note takes in an executable mapping, and reports whether it is a jitdump,
// which a runtime maps only to put its path in the recording.
func (s *jitState) note(file string) (isDump bool) {
	if _, isDump = jitdumpPID(file); isDump {
		s.dump, s.looked = strings.TrimSuffix(file, " (deleted)"), s.looked && s.dump != ""
	} else if !s.generatesCode && holdsGeneratedCode(file) {
		s.generatesCode, s.looked = true, s.dump != "" && s.looked
	}
	return isDump
}

// jitdumpPID parses a path that ends in jit-PID.dump or jit-PID-SUFFIX.dump. The
// PID is the one that the process sees, which in a container is not the recorded one.
func jitdumpPID(file string) (pid int, ok bool) {
	name, hasPrefix := strings.CutPrefix(path.Base(strings.TrimSuffix(file, " (deleted)")), "jit-")
	name, hasSuffix := strings.CutSuffix(name, ".dump")
	if !hasPrefix || !hasSuffix {
		return 0, false
	}
	name, _, _ = strings.Cut(name, "-")
	pid, err := strconv.Atoi(name)
	return pid, err == nil
}

var generatedPrefixes = [...]string{"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[anon", "[heap]", "/memfd:", "/dev/shm/"}

func holdsGeneratedCode(file string) bool {
	return file == "" || slices.ContainsFunc(generatedPrefixes[:], func(prefix string) bool { return strings.HasPrefix(file, prefix) })
}

// ensure opens p's maps. It is put off until they are needed, since by then a
// runtime that writes both kinds has announced its jitdump, which is the better.
func (f *jitFinder) ensure(p *execImage) error {
	if p.jit.looked {
		return nil
	}
	p.jit.looked = true
	if f.settings.MapsGiven() {
		f.assignGiven(p)
		return nil
	}
	if p.jit.dump == "" && !p.jit.generatesCode {
		return nil
	}
	if f.recording != nil {
		if err := f.recording.AwaitEnd(); err != nil {
			return err
		}
	}
	if p.jit.dump != "" {
		err := f.open(p, p.jit.dump)
		if err == nil {
			return nil
		}
		f.notes.Add("A jitdump could not be used (%v). Give it with --jitdump, or its folder tree with --root.", err)
	}
	file := fmt.Sprintf("/tmp/perf-%d.map", p.pid)
	if f.predates(file, p) {
		f.notes.Add("%s was left out: it was last written before process %d began, so it is an earlier one's.", file, p.pid)
	} else if err := f.open(p, file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.notes.Add("A perf map could not be used (%v).", err)
	}
	return nil
}

func (f *jitFinder) open(p *execImage, file string) error {
	jit, err := OpenRecordedJIT(file, f.options()...)
	if err == nil {
		m := &sharedMap{JIT: jit}
		f.opened[m] = struct{}{}
		p.jit.use(p.space, m)
	}
	return err
}

// predates reports whether the host's file is older than p's program. Nothing
// removes perf maps, and process IDs come round again. Below a root the files
// are copies, whose times mean nothing.
func (f *jitFinder) predates(file string, p *execImage) bool {
	const slack = 2 * time.Second // for coarse file times
	began := f.wall(p.began)
	if f.settings.Root != "" || p.began == 0 || began.IsZero() {
		return false
	}
	stat, err := os.Stat(file)
	return err == nil && stat.ModTime().Before(began.Add(-slack))
}

// wall returns the time of day at t, or the zero time if nothing tells.
func (f *jitFinder) wall(t Time) time.Time {
	switch {
	case f.recording != nil:
		return f.recording.Wall(t)
	case f.settings.Follow != nil:
		return time.Now().Add(time.Duration(uint64(t) - f.settings.Follow()))
	}
	return time.Time{}
}

// options adds the recording's clock to the caller's options.
func (f *jitFinder) options() []Option {
	if f.recording == nil {
		return f.opts
	}
	return append(slices.Clip(f.opts), WithClock(f.recording.Clock()))
}
