package jit

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/symreplay/symreplay/internal/answers"
	"github.com/symreplay/symreplay/internal/jitmap"
	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/read/input"
	"github.com/symreplay/symreplay/internal/read/rootfs"
	"github.com/symreplay/symreplay/internal/read/tail"
	"github.com/symreplay/symreplay/internal/runtimes"
)

// OpenPerfMap reads a perf-PID.map, gzipped or not, or a folder of one process's snapshots
// named perf-PID.TIME.map.
func OpenPerfMap(path string, s *Config) (*JIT, error) {
	jits, err := openPerfMaps([]SnapshotFile{{Path: path}}, s)
	if err != nil {
		return nil, err
	}
	if len(jits) > 1 {
		return nil, errors.Join(errors.New(path+": it holds the snapshots of several processes"), closeJITs(jits))
	}
	return jits[0], nil
}

// OpenJitdump reads a jit-PID.dump, gzipped or not.
func OpenJitdump(path string, s *Config) (*JIT, error) {
	j := newJitdump(path, s)
	if s.Follow != nil {
		return j.follow(jitmap.FollowOptions{Now: s.Follow})
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if whole, err := filepath.Abs(path); err == nil {
		j.dump.Reopen = func() (*os.File, error) { return tail.OpenRegular(whole) }
	}
	return j.readDump(f)
}

func (j *JIT) readDump(f *os.File) (*JIT, error) {
	j.keptInTime = new(answers.Table)
	return j.opened(j.dump.Read(f))
}

// An opener opens a file by the path that a program knew it by.
type opener func(name string) (*os.File, error)

func belowRoot(root string) opener {
	return func(name string) (*os.File, error) { return rootfs.Open(root, name) }
}

// readFile reads a perf map or a jitdump, whichever the file is.
func readFile(name string, open opener, growth []jitmap.Growth, s *Config) (*JIT, error) {
	f, err := open(name)
	if err != nil {
		return nil, err
	}
	reopen := func() (*os.File, error) { return open(name) }
	if isJitdumpFile(name, f) {
		j := newJitdump(name, s)
		j.reopen, j.dump.Reopen, j.originals.openOwn = reopen, reopen, reopen
		return j.readDump(f)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	j := newPerfMap(name, s)
	if len(growth) == 0 {
		j.kept = new([2]answers.Table)
	}
	j.reopen, j.growth, j.originals.openOwn = reopen, growth, reopen
	return j.opened(j.perfMap.ReadGrown(j.module, io.NewSectionReader(f, 0, info.Size()), growth))
}

// followFile follows a perf map or a jitdump, which need not exist yet. Its name says which.
func followFile(name string, opt jitmap.FollowOptions, s *Config) (*JIT, error) {
	j := newPerfMap(name, s)
	if _, isDump := runtimes.DumpPID(name); isDump {
		j = newJitdump(name, s)
	}
	if opt.Open != nil {
		j.originals.openOwn = func() (*os.File, error) { return opt.Open(name) }
	}
	return j.follow(opt)
}

// isJitdumpFile goes by the content, or by the name if that does not tell.
func isJitdumpFile(name string, f *os.File) bool {
	if stream, err := input.New(name, io.NewSectionReader(f, 0, 1<<20)); err == nil {
		if kind := input.Describe(stream.Head()); kind == input.Jitdump || kind == input.PerfMap {
			return kind == input.Jitdump
		}
	}
	_, isDump := runtimes.DumpPID(name)
	return isDump
}

// openAll opens what WithJitdump, WithJVMLog and WithPerfMap name, in that order.
// Perf maps with the same PID in their names are snapshots of one process and become one
// JIT; those without a PID join them if there is just one process. Give times to
// all of a process's snapshots or to none. Without times they are in the order
// given, the first taken before every query and the last after.
//
// The caller closes each JIT.
func openAll(s *Config) ([]*JIT, error) {
	var jits []*JIT
	for i, path := range slices.Concat(s.Jitdumps, s.JVMLogs) {
		open := OpenJitdump
		if i >= len(s.Jitdumps) {
			open = OpenJVMLog
		}
		j, err := open(path, s)
		if err != nil {
			return nil, errors.Join(err, closeJITs(jits))
		}
		jits = append(jits, j)
	}
	maps, err := openPerfMaps(s.PerfMaps, s)
	if err != nil {
		return nil, errors.Join(err, closeJITs(jits))
	}
	return append(jits, maps...), nil
}

func closeJITs(jits []*JIT) (err error) {
	for _, j := range jits {
		err = errors.Join(err, j.Close())
	}
	return err
}

func newJIT(name string, s *Config) *JIT {
	j := &JIT{module: s.Pack.NameOf(name), pid: jitmap.PIDOf(name), warn: s.Warn}
	j.originals.maps, j.originals.openOwn = s.SourceMaps, func() (*os.File, error) { return tail.OpenRegular(name) }
	return j
}

func newPerfMap(name string, s *Config) *JIT {
	j := newJIT(name, s)
	j.perfMap = &jitmap.Map{Warn: s.Warn}
	return j
}

func newJitdump(name string, s *Config) *JIT {
	j := newJIT(name, s)
	j.dump = &jitmap.Dump{Warn: s.Warn, NoLines: s.NoLines}
	if clock := s.Clock; clock != nil {
		j.dump.Clock = func(h jitmap.Header) func(uint64) model.Time { return j.matchClock(*clock, h) }
	}
	return j
}

func (j *JIT) follow(opt jitmap.FollowOptions) (*JIT, error) {
	switch {
	case j.compileLog:
		j.follower = j.dump.FollowJVMLog(j.module, opt)
	case j.dump != nil:
		j.follower = j.dump.Follow(j.module, opt)
	default:
		j.follower = j.perfMap.Follow(j.module, opt)
	}
	return j.opened(j.Refresh())
}

// opened returns j, or closes it if its first read failed.
func (j *JIT) opened(err error) (*JIT, error) {
	if err != nil {
		_ = j.Close()
		return nil, err
	}
	return j, nil
}
