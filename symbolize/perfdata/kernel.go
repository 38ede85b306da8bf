package perfdata

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/symreplay/symreplay/codemap"
	"github.com/symreplay/symreplay/internal/read/perffile"
	"github.com/symreplay/symreplay/internal/settings"
	"github.com/symreplay/symreplay/symbolize"
)

// kernelPath starts the name of the kernel's mapping. What follows it is the
// symbol whose address the mapping gives as its offset.
const kernelPath = "[kernel.kallsyms]"

// kernel names the kernel addresses of a recording.
type kernel struct {
	info     *perffile.Info
	settings *settings.Settings
	notes    *settings.Notes
	given    *symbolize.Kallsyms
	host     string // the folder that holds the host's proc and sys

	image     *symbolize.Mapping
	anchor    string
	modules   codemap.Map[*module]
	generated codemap.Map[string]
	forgotten symbolize.Time

	// Each source of symbols is read when it is first asked for.
	fromOption, fromCache, fromHost *table
}

// table is the kernel's symbols from one source or, if it has none, the miss
// that says why.
type table struct {
	symbols *symbolize.Kallsyms
	miss    symbolize.Result
	// shift takes an address of the recorded boot to one of the symbols' boot.
	shift uint64
}

type module struct {
	symbolize.Mapping
	name   string // as kallsyms has it: "[ext4]"
	placed bool
	shift  uint64
	err    error
}

func (k *kernel) addMapping(m symbolize.Mapping) {
	if anchor, ok := strings.CutPrefix(m.File.Path, kernelPath); ok {
		if m.File.Path = kernelPath; m.File.BuildID == "" {
			m.File.BuildID = k.info.BuildIDs[kernelPath]
		}
		k.image, k.anchor = &m, anchor
	} else if name := moduleName(m.File.Path); name != "" {
		_ = k.modules.Load(0, m.Start, m.End-m.Start, &module{Mapping: m, name: name}) // an empty one holds no address
	}
}

// moduleName turns "/lib/modules/.../snd-pcm.ko.xz" into "[snd_pcm]".
func moduleName(file string) string {
	if strings.HasPrefix(file, "[") {
		return file
	}
	if name, _, ok := strings.Cut(path.Base(file), ".ko"); ok {
		return "[" + strings.ReplaceAll(name, "-", "_") + "]"
	}
	return ""
}

// addGenerated records the start or end of a BPF program or a trampoline. The end
// of one that began before the recording did is no fault.
func (k *kernel) addGenerated(t symbolize.Time, s perffile.Ksymbol) {
	if s.Removed {
		_ = k.generated.Unload(t, s.Start)
	} else {
		_ = k.generated.Load(t, s.Start, s.Size, s.Name) // an impossible range stays unnamed
	}
	if t > k.forgotten+2*historyKept {
		k.forgotten = t - historyKept
		k.generated.Forget(k.forgotten)
	}
}

// Lookup names a kernel address of the recorded boot.
func (k *kernel) Lookup(ctx context.Context, q symbolize.Query) (symbolize.Result, error) {
	if q.Return && q.Addr > 0 {
		q.Addr, q.Return = q.Addr-1, false
	}
	if code, ok := k.generated.Lookup(q.Addr, q.Time); ok {
		frame := symbolize.Frame{Function: code.Value, Symbol: code.Value, Start: code.Start}
		return symbolize.Result{Frames: append(q.Buf[:0], frame), Origin: symbolize.OriginKernel, Module: "[bpf]"}, nil
	}
	if code, ok := k.modules.Lookup(q.Addr, 0); ok {
		return k.lookupModule(ctx, code.Value, q)
	}
	inImage := k.image != nil && k.image.Start <= q.Addr && q.Addr < k.image.End
	t := k.choose(inImage && k.image.End-k.image.Start <= maxImageSize)
	res, err := t.lookup(ctx, q, t.shift)
	if t.shift != 0 && res.Module != kernelPath { // modules move by their own amounts
		res = symbolize.Result{Reason: symbolize.ReasonUnmapped, Origin: symbolize.OriginKernel, Module: kernelPath}
	}
	if inImage {
		res.Mapping = k.image
	}
	return res, err
}

func (t *table) lookup(ctx context.Context, q symbolize.Query, shift uint64) (symbolize.Result, error) {
	if t.symbols == nil {
		return t.miss, nil
	}
	q.Addr += shift
	res, err := t.symbols.Lookup(ctx, q)
	if len(res.Frames) > 0 {
		res.Frames[0].Start -= shift
	}
	return res, err
}

func (k *kernel) lookupModule(ctx context.Context, m *module, q symbolize.Query) (symbolize.Result, error) {
	t := k.choose(false)
	if !m.placed && t.symbols != nil {
		t.place(m)
	}
	res, err := t.lookup(ctx, q, m.shift)
	switch {
	case m.err != nil:
		res = symbolize.Result{Reason: symbolize.ReasonNoFile, Err: m.err}
	case t.symbols != nil && (res.Module != m.name || len(res.Frames) == 0):
		res = symbolize.Result{Reason: symbolize.ReasonGap}
	case m.shift != 0:
		res.Flags |= symbolize.FlagNameInferred
	}
	res.Origin, res.Module, res.Mapping = symbolize.OriginKernel, m.name, &m.Mapping
	return res, err
}

// place finds how far the symbols' boot has moved a module. kallsyms does not say
// where a module starts, but code comes first in it and starts on a page.
func (t *table) place(m *module) {
	const pageSize = 4096
	m.placed = true
	switch first, ok := t.symbols.Address(m.name); {
	case !ok:
		m.err = fmt.Errorf("the kernel's symbols have none of module %s", m.name)
	case first-m.Start < pageSize:
	case first%pageSize == 0:
		m.shift = first - m.Start
	case t.shift != 0 || first < m.Start || first >= m.End:
		m.err = fmt.Errorf("module %s lay at another address when the kernel's symbols were saved", m.name)
	}
}
