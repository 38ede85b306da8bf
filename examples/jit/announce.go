//go:build linux && (amd64 || arm64)

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/symreplay/symreplay/perfmap"
)

// announcer is all that a JIT needs to be profiled. It writes a jitdump, and a
// perf map for tools that read nothing else.
type announcer struct {
	dump    *perfmap.DumpWriter
	perfMap *perfmap.Writer
	files   []*os.File
	marker  []byte
}

func newAnnouncer(dir string) (_ *announcer, err error) {
	a := new(announcer)
	defer func() {
		if err != nil {
			err = errors.Join(err, a.close())
		}
	}()
	for _, pattern := range []string{"jit-%d.dump", "perf-%d.map"} {
		// The names are predictable, so never write through what is there already.
		path := filepath.Join(dir, fmt.Sprintf(pattern, os.Getpid()))
		_ = os.Remove(path)
		f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return nil, err
		}
		a.files = append(a.files, f)
	}
	a.perfMap = perfmap.NewWriter(a.files[1])
	a.dump, err = perfmap.NewDumpWriter(a.files[0], perfmap.Header{PID: os.Getpid(), Machine: uint32(machine)})
	if err != nil {
		return nil, err
	}
	// perf records executable mappings, and that is how a replay finds the dump.
	a.marker, err = syscall.Mmap(int(a.files[0].Fd()), 0, os.Getpagesize(), syscall.PROT_READ|syscall.PROT_EXEC, syscall.MAP_PRIVATE)
	return a, err
}

// announce says that f is now at addr. It must come before f runs there.
func (a *announcer) announce(f *function, addr uint64) (err error) {
	if f.placed == nil {
		f.placed, err = a.dump.Load(perfmap.Load{Addr: addr, Name: f.name, Bytes: f.code, Lines: f.lines})
	} else {
		err = a.dump.Move(0, f.placed, addr)
	}
	return errors.Join(err, a.perfMap.Write(perfmap.Entry{Start: addr, Size: uint64(len(f.code)), Name: f.name}))
}

func (a *announcer) close() (err error) {
	if a.marker != nil {
		err = errors.Join(a.dump.Close(), syscall.Munmap(a.marker))
	}
	for _, f := range a.files {
		err = errors.Join(err, f.Close())
	}
	return err
}
