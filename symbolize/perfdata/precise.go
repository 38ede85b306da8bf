package perfdata

import (
	"slices"
	"strings"

	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/symbolize"
)

// With a precise event, such as Intel's default cycles:P, the CPU notes the sampled
// address. The interrupt comes some instructions later, and only then are the mode,
// the registers and the chain taken.

// maxSkid is how many calls a thread is taken to make in between, at most.
const maxSkid = 3

// correctMode goes by the address, on the CPUs where that tells.
func (r *Reader) correctMode(rec *perffile.Record) {
	const vsyscallPage = 0xffffffffff600000 // user code, on x86-64
	s, arch := &rec.Sample, r.records.Arch
	known := r.kernel.highHalf || arch == "x86_64" || strings.HasPrefix(arch, "aarch64")
	if !known || !s.HasIP || s.IP == 0 || s.IP&^0xfff == vsyscallPage {
		return
	}
	switch inKernel := s.IP>>63 != 0; {
	case inKernel && rec.Mode == perffile.ModeUser:
		rec.Mode = perffile.ModeKernel
	case !inKernel && rec.Mode == perffile.ModeKernel:
		rec.Mode = perffile.ModeUser
	}
}

// leadWithSampled makes the sampled address the first. A chain lacks the sampled
// mode's part if that was excluded. It reports whether the chain starts at a later
// moment's address, which has been kept in second place for skipLater to judge.
func (b *batch) leadWithSampled(d *draft, start int) (later bool) {
	if len(b.runs) > 0 && !d.hasIP {
		return false
	}
	for i, end := len(b.runs)-1, len(b.sites); i >= 0 && inUser(d.ip); i-- {
		run := b.runs[i]
		if run.mode == perffile.ModeKernel { // it entered the kernel only afterwards
			b.sites, b.runs = slices.Delete(b.sites, end-run.length, end), slices.Delete(b.runs, i, i+1)
		}
		end -= run.length
	}
	sameMode := len(b.runs) > 0 && b.runs[0].mode == d.ip.Mode
	if sameMode && b.sites[start].Addr == d.ip.Addr && !b.sites[start].Return { // It may have its name already.
		return false
	}
	later, sampled := sameMode && d.skids && b.sites[start].Addr != d.ip.Addr, symbolize.Site{Addr: d.ip.Addr}
	switch {
	case later:
		b.sites = slices.Insert(b.sites, start, sampled)
		b.runs[0].length++
	case sameMode:
		b.sites[start] = sampled
	default:
		b.sites, b.runs = slices.Insert(b.sites, start, sampled), slices.Insert(b.runs, 0, modeRun{d.ip.Mode, 1})
	}
	return later
}

// skipLater drops from a named stack what is no caller of the sampled address: the
// interrupted address, and the calls that the sampled function has made since. If
// that function is not among them it has returned, and a caller may be missing.
// It returns where the stack starts now.
func (b *batch) skipLater(stack []symbolize.Site) (skipped int) {
	sampled := b.expand(&stack[0], 0)
	same := slices.IndexFunc(stack[1:min(len(stack), 2+maxSkid)], func(site symbolize.Site) bool {
		later := b.expand(&site, 1)
		return sameFunction(&sampled, &later)
	})
	skipped = max(same, 0) + 1
	stack[skipped] = stack[0]
	if same < 0 && skipped+1 < len(stack) {
		stack[skipped+1].Flags |= symbolize.FlagCallerInferred
	}
	return skipped
}

// sameFunction takes two addresses without names for one function if they are near.
func sameFunction(a, b *symbolize.Location) bool {
	const near = 256
	if len(a.Frames) == 0 || len(b.Frames) == 0 {
		return len(a.Frames) == len(b.Frames) && a.Module == b.Module && max(a.Addr, b.Addr)-min(a.Addr, b.Addr) < near
	}
	f, g := &a.Frames[len(a.Frames)-1], &b.Frames[len(b.Frames)-1]
	return a.Module == b.Module && f.Start == g.Start && f.Function == g.Function
}
