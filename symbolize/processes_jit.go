package symbolize

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/symreplay/symreplay/internal/runtimes"
	"github.com/symreplay/symreplay/internal/settings"
)

// jitFinder gives each program its JIT maps: those that the options name, or
// else those that the program itself wrote.
type jitFinder struct {
	opts      []Option
	settings  *settings.Settings
	recording recordingFacts // nil unless one of this module's readers feeds the set
	surveyed  *survey        // nil until it is needed
	given     []*givenMap
	strays    []*strayMap // nil until they are needed
	opened    map[*sharedMap]struct{}
	notes     settings.Notes
}

func newJITFinder(opts []Option) (*jitFinder, error) {
	f := &jitFinder{opts: opts, settings: settings.Apply(opts), opened: map[*sharedMap]struct{}{}}
	f.recording, _ = f.settings.Recording.(recordingFacts)
	if !f.settings.MapsGiven() {
		return f, nil
	}
	return f, f.openGiven()
}

// jitState is what is known of one program's generated code.
type jitState struct {
	// generatesCode says that it has executable memory with no file behind it.
	generatesCode bool
	// dumps are the paths of the jitdumps that it has mapped. The first dumpsTried
	// have been looked for, as has its perf map if mapTried.
	dumps      []string
	dumpsTried int
	mapTried   bool
	// looked says that there is no more to find until it maps more.
	looked bool
	// maps are its own and its ancestors'.
	maps []*sharedMap
}

// sharedMap is closed when the last program that may run its code is gone.
type sharedMap struct {
	*JIT
	users int
}

// recordedJIT is a JIT with what a recording shows about its use for one program.
type recordedJIT struct {
	*JIT
	// foreign says that it may be another process's. steady says that it is a JVM's
	// lone snapshot, and that its methods held throughout.
	foreign, steady bool
}

// Lookup is the JIT's, with the flags that the recording calls for.
func (r *recordedJIT) Lookup(ctx context.Context, q Query) (Result, error) {
	if r.steady {
		q.Time = 0 // the snapshot's own moment
	}
	res, err := r.JIT.Lookup(ctx, q)
	if r.foreign && len(res.Frames) > 0 {
		res.Flags |= FlagUnverified
	}
	return res, err
}

// use gives p a map, unless it has that already.
func (f *jitFinder) use(p *execImage, m *sharedMap, foreign bool) {
	if slices.Contains(p.jit.maps, m) {
		return
	}
	f.packJIT(p, m.JIT, foreign)
	m.users++
	f.opened[m], p.jit.maps = struct{}{}, append(p.jit.maps, m)
	p.space.AddJIT(&recordedJIT{JIT: m.JIT, foreign: foreign, steady: f.isSteady(p, m.JIT)})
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
			f.retire(m)
		}
	}
	s.maps = nil
}

// retire closes a map, though not while a reader's samples may need its code.
func (f *jitFinder) retire(m *sharedMap) {
	closeMap := func() { _ = m.Close() } // it was only read
	if f.recording == nil {
		closeMap()
	} else {
		f.recording.InTurn(closeMap)
	}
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
	_, isDump = runtimes.DumpPID(file)
	file = strings.TrimSuffix(file, " (deleted)")
	switch {
	case isDump && !slices.Contains(s.dumps, file):
		s.dumps, s.looked = append(s.dumps, file), false
	case !isDump && !s.generatesCode && holdsGeneratedCode(file):
		s.generatesCode, s.looked = true, false
	}
	return isDump
}

func holdsGeneratedCode(file string) bool { return file == "" || runtimes.HoldsGeneratedCode(file) }

// ensure opens the maps that p has come to need.
func (f *jitFinder) ensure(p *execImage) error {
	if p.jit.looked {
		return nil
	}
	p.jit.looked = true
	f.assignGiven(p)
	// A JVM's log has no stubs, so the map is still wanted beside it.
	if len(f.settings.PerfMaps)+len(f.settings.Jitdumps) > 0 || len(p.jit.dumps) == 0 && !p.jit.generatesCode {
		return nil
	}
	if f.settings.Pack.Replaying() {
		if !p.jit.mapTried {
			p.jit.mapTried = true
			f.unpackJITs(p)
		}
		return nil
	}
	if f.recording != nil {
		if err := f.recording.AwaitEnd(); err != nil {
			return err
		}
	}
	for _, file := range p.jit.dumps[p.jit.dumpsTried:] {
		jit, err := OpenRecordedJIT(file, f.options()...)
		if err != nil {
			f.notes.Add("A jitdump could not be used (%v). Give it with --jitdump, or its folder tree with --root.", err)
			f.addMiss(p, unopenedJIT(file, err, "--jitdump"))
			continue
		}
		f.use(p, &sharedMap{JIT: jit}, false)
	}
	p.jit.dumpsTried = len(p.jit.dumps)
	if !p.jit.mapTried {
		p.jit.mapTried = true
		f.findPerfMap(p)
	}
	return nil
}

// findPerfMap looks under each pid that p may have known itself by.
func (f *jitFinder) findPerfMap(p *execImage) {
	if f.settings.Root == "" && f.openContainersMap(p) {
		return
	}
	pid := p.pid
	// The host's map under a container's pid is another process's.
	if inner := p.innerPID(); inner != 0 && inner != pid && f.settings.Root != "" && !exists(belowRoot(f.settings), runtimes.MapPath(pid)) {
		pid = inner
	}
	if !f.openPerfMap(p, runtimes.MapPath(pid), nil) && len(p.jit.maps) == 0 && len(p.jit.dumps) == 0 {
		f.adoptStrayMap(p)
	}
}

func exists(open func(string) (*os.File, error), name string) bool {
	file, err := open(name)
	if err == nil {
		_ = file.Close() // it was not read
	}
	return !errors.Is(err, fs.ErrNotExist)
}

// innerPID returns the pid that p's other files give it, or 0.
func (p *execImage) innerPID() int {
	if len(p.jit.dumps) > 0 {
		pid, _ := runtimes.DumpPID(p.jit.dumps[0])
		return pid
	}
	if i := slices.IndexFunc(p.jit.maps, func(m *sharedMap) bool { return m.jvmLog }); i >= 0 {
		return p.jit.maps[i].PID()
	}
	return 0
}

// openPerfMap gives p the map at a path, unless that is an earlier process's, and
// reports whether there is such a file. open is as for openRecordedJIT.
func (f *jitFinder) openPerfMap(p *execImage, name string, open func(string) (*os.File, error)) (found bool) {
	verdict := f.judgeMap(p, name, open)
	if verdict == mapEarlier {
		f.notes.Add("%s was left out: it was last written before process %d began, so it is an earlier one's.", name, p.pid)
	}
	if verdict == mapEarlier || verdict == mapLater {
		return true
	}
	jit, err := openRecordedJIT(name, open, settings.Apply(f.options()))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false
	case err != nil:
		f.notes.Add("A perf map could not be used (%v).", err)
		f.addMiss(p, unopenedJIT(name, err, "--perfmap"))
		return true
	case verdict == mapDoubtful:
		f.notes.Add("%s seems to have been written before or after the life of process %d, so it may be another's with that pid. "+
			"If it is a copy of the right one, give it with --perfmap.", name, p.pid)
	}
	f.use(p, &sharedMap{JIT: jit}, verdict == mapDoubtful)
	return true
}

// unopenedJIT stands for a file that a process is known to have written, so that
// its code is not said to have no map.
func unopenedJIT(name string, err error, option string) Result {
	miss := Result{Reason: ReasonBadFile, Module: name, Origin: OriginJIT}
	remedy := "give an intact copy with " + option
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		miss.Reason = ReasonNoFile
		remedy = fmt.Sprintf("the JIT's file could not be opened (%v); give a copy with %s, or its folder tree with --root", cause.Err, option)
	}
	if errors.Is(err, fs.ErrPermission) {
		remedy = "the JIT's file is not readable by this user; run as the user that ran the program, or change the file's mode"
	}
	miss.Err = &remedyError{err, remedy}
	return miss
}

func (f *jitFinder) addMiss(p *execImage, miss Result) {
	f.packUnopened(p, &miss)
	p.space.AddJIT(ResolverFunc(func(context.Context, Query) (Result, error) { return miss, nil }))
}

// options adds the recording's clock to the caller's options.
func (f *jitFinder) options() []Option {
	if f.recording == nil {
		return f.opts
	}
	return append(slices.Clip(f.opts), WithClock(f.recording.Clock()))
}
