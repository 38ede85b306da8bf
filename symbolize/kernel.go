package symbolize

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/symreplay/symreplay/codemap"
	"github.com/symreplay/symreplay/internal/read/hostkernel"
	"github.com/symreplay/symreplay/internal/settings"
)

// maxKernelMappings is some hundred times the modules that a machine loads.
const maxKernelMappings = 1 << 16

// Kernel is a Resolver over the kernel addresses of a recorded boot, which need not
// be this host's. Give it the mappings of the kernel and its modules, as perf
// records them. It finds the symbols that fit, moves them by as much as that boot
// moved the code, and takes lines from a vmlinux or a module's file if there is one.
//
// It is safe for concurrent use, and needs no closing.
type Kernel struct {
	files    *Files
	settings *settings.Settings
	host     hostkernel.Host

	// changes counts the calls after which an address may have another name, and
	// changed is the latest Time among them.
	changes, changed atomic.Uint64

	mu      sync.Mutex
	info    KernelInfo
	given   *Kallsyms
	lists   map[string]*kallsymsRead // those found in perf's cache or on the host
	notes   settings.Notes
	image   *kernelImage    // the last one mapped
	modules []*loadedModule // by address
	// These hold what is known of each mapping, since a merged profile has several boots'.
	images    map[Mapping]*kernelImage
	loaded    map[Mapping]*loadedModule
	generated codemap.Map[string]
	forgotten Time
}

// KernelInfo is what a recording says of its kernel. Any field may be zero.
type KernelInfo struct {
	// File has the kernel's build ID, and the path of its vmlinux.
	File FileID
	// Release is what uname -r printed.
	Release string
	// Booted and Began are the times of day of the boot and of the recording.
	Booted, Began time.Time
	// Symbols are those that were saved with the recording.
	Symbols *Kallsyms
}

// NewKernel returns a Kernel whose vmlinux and modules come from files; with nil
// there are only symbols. It reads the list that WithKallsyms names, and all else
// when a lookup needs it. It also uses WithRoot, WithoutLines and WithWarnings.
func NewKernel(files *Files, opts ...Option) (*Kernel, error) {
	k := &Kernel{
		files: files, settings: settings.Apply(opts), host: hostkernel.This, image: new(kernelImage),
		lists: map[string]*kallsymsRead{}, images: map[Mapping]*kernelImage{}, loaded: map[Mapping]*loadedModule{},
	}
	if k.settings.Kallsyms == "" {
		return k, nil
	}
	given, err := OpenKallsyms(k.settings.Kallsyms, opts...)
	if err != nil {
		return nil, err
	}
	k.given = given
	return k, nil
}

// SetInfo gives the evidence by which symbols are chosen. Call it before the first lookup.
func (k *Kernel) SetInfo(info KernelInfo) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.info = info
	k.changes.Add(1)
}

// Map records where the kernel or a module lay. A module's path is that of its
// file, or its name in brackets. The kernel's is "[kernel.kallsyms]" and then the
// name of a symbol, usually "_text", whose address is m.Offset or else m.Start.
// Other paths are ignored.
func (k *Kernel) Map(m Mapping) {
	k.mu.Lock()
	defer k.mu.Unlock()
	defer k.changes.Add(1)
	if isKernelImage(m.File.Path) {
		k.image = k.imageOf(m)
		return
	}
	if moduleName(m.File.Path) == "" || m.Start >= m.End || len(k.modules) >= maxKernelMappings {
		return
	}
	i, same := slices.BinarySearchFunc(k.modules, m.Start, func(l *loadedModule, start uint64) int { return cmp.Compare(l.Start, start) })
	if same {
		k.modules[i] = k.moduleOf(m)
	} else {
		k.modules = slices.Insert(k.modules, i, k.moduleOf(m))
	}
}

// Load records that the kernel made code at t, such as a BPF program.
func (k *Kernel) Load(t Time, addr, size uint64, name string) {
	_ = k.generated.Load(t, addr, size, name) // an impossible range stays unnamed
	k.noteChange(t)
}

// Unload records the end of the code that Load put at addr, if there is any.
func (k *Kernel) Unload(t Time, addr uint64) {
	_ = k.generated.Unload(t, addr)
	k.noteChange(t)
}

func (k *Kernel) noteChange(t Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.changed.Store(max(k.changed.Load(), uint64(t)))
	k.changes.Add(1)
}

// Forget frees the code that was unloaded before the given moment.
func (k *Kernel) Forget(before Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if before > k.forgotten+forgetStep {
		k.forgotten = before
		k.generated.Forget(before)
	}
}

// Notes returns findings about the symbols, in the form of Summary.Notes.
func (k *Kernel) Notes() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.notes)
}

// Lookup names a kernel address as of q.Time. A warm lookup with room in q.Buf
// allocates nothing.
func (k *Kernel) Lookup(ctx context.Context, q Query) (Result, error) {
	q.Addr, q.Return = q.site(), false
	if code, ok := k.generated.Lookup(q.Addr, q.Time); ok {
		frame := Frame{Function: code.Value, Symbol: code.Value, Start: code.Start}
		return Result{Frames: append(q.Buf[:0], frame), Origin: OriginKernel, Module: generatedModule}, nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	// Since Linux 6.4 a module's mapping starts at its code but has the size of all
	// its parts, so they overlap, and only the nearest can hold the address.
	next := sort.Search(len(k.modules), func(i int) bool { return k.modules[i].Start > q.Addr })
	if next > 0 && q.Addr < k.modules[next-1].End {
		return k.lookupModule(ctx, k.modules[next-1], q)
	}
	return k.lookupImage(ctx, k.image, q)
}

// LookupIn is Lookup for an address that is known to lie in m, as those of a pprof
// profile are. m is as for Map, and may be of another boot than the rest.
func (k *Kernel) LookupIn(ctx context.Context, m Mapping, q Query) (Result, error) {
	q.Addr, q.Return = q.site(), false
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case isKernelImage(m.File.Path):
		return k.lookupImage(ctx, k.imageOf(m), q)
	case moduleName(m.File.Path) != "":
		return k.lookupModule(ctx, k.moduleOf(m), q)
	}
	return k.lookupImage(ctx, k.image, q)
}

func isKernelImage(path string) bool { return strings.HasPrefix(path, kernelModule) }
