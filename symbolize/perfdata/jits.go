package perfdata

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/symbolize"
)

// jitFinder gives each program its JIT maps: those that the options name, or
// else those that the program itself wrote.
type jitFinder struct {
	*Reader
	opts  []symbolize.Option
	given []*givenMap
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
	*symbolize.JIT
	users int
}

func (s *jitState) use(space *symbolize.Process, m *sharedMap) {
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

func (s *jitState) release() {
	for _, m := range s.maps {
		m.release()
	}
	s.maps = nil
}

func (m *sharedMap) release() {
	if m.users--; m.users == 0 {
		_ = m.Close() // it was only read
	}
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
	return slices.ContainsFunc(generatedPrefixes[:], func(prefix string) bool { return strings.HasPrefix(file, prefix) })
}

// ensure opens p's maps. It is put off until they are needed, since by then a
// runtime that writes both kinds has announced its jitdump, which is the better.
func (f *jitFinder) ensure(p *process) error {
	if p.jit.looked {
		return nil
	}
	p.jit.looked = true
	if f.mapsGiven() {
		f.assignGiven(p)
		return nil
	}
	if p.jit.dump == "" && !p.jit.generatesCode {
		return nil
	}
	if err := f.pipe.awaitEnd(); err != nil {
		return fmt.Errorf("%s: %w", f.in.Name, err)
	}
	if p.jit.dump != "" {
		err := f.open(p, p.jit.dump)
		if err == nil {
			return nil
		}
		f.notes.add("A jitdump could not be used (%v). Give it with --jitdump, or its folder tree with --root.", err)
	}
	file := fmt.Sprintf("/tmp/perf-%d.map", p.pid)
	if f.predates(file, p) {
		f.notes.add("%s was left out: it was last written before process %d began, so it is an earlier one's.", file, p.pid)
	} else if err := f.open(p, file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.notes.add("A perf map could not be used (%v).", err)
	}
	return nil
}

func (f *jitFinder) open(p *process, file string) error {
	jit, err := symbolize.OpenRecordedJIT(file, f.options()...)
	if err == nil {
		p.jit.use(p.space, &sharedMap{JIT: jit})
	}
	return err
}

// predates reports whether the host's file is older than p's program. Nothing
// removes perf maps, and process IDs come round again. Below a root the files
// are copies, whose times mean nothing.
func (f *jitFinder) predates(file string, p *process) bool {
	const slack = 2 * time.Second // for coarse file times
	info := &f.records.Info
	if f.settings.Root != "" || p.began == 0 || info.Wall.IsZero() {
		return false
	}
	stat, err := os.Stat(file)
	return err == nil && stat.ModTime().Before(info.Wall.Add(time.Duration(uint64(p.began)-info.WallAt)-slack))
}

// options adds the recording's clock to the caller's options.
func (f *jitFinder) options() []symbolize.Option {
	var clock symbolize.Clock
	if events := f.records.Events; len(events) > 0 && events[0].HasTime() {
		clock.Monotonic = events[0].Clock == perffile.ClockMonotonic
		if c := f.records.Counter; c != nil && events[0].Clock == perffile.ClockPerf {
			clock.TimeZero, clock.TimeMult, clock.TimeShift = c.Zero, uint32(c.Mult), uint16(c.Shift)
			clock.TimeCycles, clock.TimeMask = c.Cycles, c.Mask
		}
	}
	return append(slices.Clip(f.opts), symbolize.WithClock(clock))
}
