//go:build linux

package main

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

const (
	stackCopy  = 32 << 10
	ringSize   = 512 << 10 // the most that an ordinary user may lock for each CPU
	bitBuildID = 1 << 34   // since Linux 5.12
)

var arch = map[string]unwind.Arch{"amd64": unwind.AMD64, "arm64": unwind.ARM64, "arm": unwind.ARM}[runtime.GOARCH]

// sampler has an event on each CPU, and the ring that the kernel fills for it.
type sampler struct {
	events  []int
	rings   [][]byte
	waiting []record
	latest  symbolize.Time
}

// startSampled starts cmd with sampling on from its first instruction. The events
// are opened on this thread, switched off; the child inherits them, and its exec
// switches its own on.
func startSampled(cmd *exec.Cmd, rate uint64) (*sampler, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s := new(sampler)
	err := s.open(rate)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *sampler) open(rate uint64) error {
	if arch == 0 {
		return fmt.Errorf("stacks cannot be unwound on %s", runtime.GOARCH)
	}
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK, Sample: max(1e9/rate, 1),
		Size:        uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Sample_type: sampleFields, Sample_regs_user: arch.PerfMask(), Sample_stack_user: stackCopy,
		Clockid: unix.CLOCK_MONOTONIC, // the clock of jitdumps
		Bits: unix.PerfBitDisabled | unix.PerfBitInherit | unix.PerfBitEnableOnExec | unix.PerfBitUseClockID |
			unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv | unix.PerfBitSampleIDAll | bitBuildID |
			unix.PerfBitMmap | unix.PerfBitMmap2 | unix.PerfBitComm | unix.PerfBitCommExec | unix.PerfBitTask,
	}
	var cpus unix.CPUSet
	if err := unix.SchedGetaffinity(0, &cpus); err != nil {
		return err
	}
	for cpu := 0; len(s.events) < cpus.Count(); cpu++ {
		if !cpus.IsSet(cpu) {
			continue
		}
		event, err := unix.PerfEventOpen(&attr, 0, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
		if errors.Is(err, unix.EINVAL) {
			attr.Bits &^= bitBuildID
			event, err = unix.PerfEventOpen(&attr, 0, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
		}
		if err != nil {
			return fmt.Errorf("perf_event_open: %w (kernel.perf_event_paranoid must be 2 or less)", err)
		}
		s.events = append(s.events, event)
		ring, err := unix.Mmap(event, 0, os.Getpagesize()+ringSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		if err != nil {
			return fmt.Errorf("mapping an event's ring: %w (see kernel.perf_event_mlock_kb)", err)
		}
		s.rings = append(s.rings, ring)
	}
	return nil
}

// read returns new records in time order. A ring that was just emptied can still
// get a record older than another ring's last, so until the end it holds back
// those that are newer than all of the previous call's.
func (s *sampler) read(last bool) []record {
	safe := s.latest
	for _, ring := range s.rings {
		for data := drain(ring); len(data) > 0; {
			size := binary.NativeEndian.Uint16(data[6:])
			rec := newRecord(data[:size])
			s.waiting, s.latest, data = append(s.waiting, rec), max(s.latest, rec.time), data[size:]
		}
	}
	slices.SortStableFunc(s.waiting, func(a, b record) int { return cmp.Compare(a.time, b.time) })
	n := slices.IndexFunc(s.waiting, func(r record) bool { return r.time > safe })
	if n < 0 || last {
		n = len(s.waiting)
	}
	ready := s.waiting[:n]
	s.waiting = slices.Clone(s.waiting[n:])
	return ready
}

// drain copies out what the kernel has written, and gives it the room back.
func drain(ring []byte) []byte {
	page, data := (*unix.PerfEventMmapPage)(unsafe.Pointer(&ring[0])), ring[os.Getpagesize():]
	head := atomic.LoadUint64(&page.Data_head)
	out := make([]byte, head-page.Data_tail)
	n := copy(out, data[page.Data_tail%ringSize:])
	copy(out[n:], data)
	atomic.StoreUint64(&page.Data_tail, head)
	return out
}

func (s *sampler) close() {
	for _, ring := range s.rings {
		_ = unix.Munmap(ring)
	}
	for _, event := range s.events {
		_ = unix.Close(event)
	}
}
