package kernel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/read/rootfs"
)

// bootSlack allows for the time of day having been set since the boot.
const bootSlack = time.Minute

var errOtherBoot = errors.New("the recording is of another boot than the host's")

// kernelSymbols is a list of symbols with the verdict on it for one image or, if no
// list serves, the miss that says why.
type kernelSymbols struct {
	list  *Kallsyms
	shift uint64
	flags model.Flags
	// sameBoot says that the list is right for code outside the image too.
	sameBoot bool
	reason   model.Reason
	err      error
}

// kallsymsRead is a list in perf's cache or on the host, which is read once, by whoever
// asks first.
type kallsymsRead struct {
	get func() (*Kallsyms, error)
	// warnings wait until a lookup uses the list.
	warnings []error
}

func noKernelSymbols(err error) *kernelSymbols {
	return &kernelSymbols{reason: model.ReasonNoFile, err: err}
}

func (s *kernelSymbols) sure() bool { return s.list != nil && s.flags == 0 }

func (s *kernelSymbols) lookup(q model.Query, shift uint64) model.Result {
	if s.list == nil {
		return model.Result{Reason: s.reason, Err: s.err, Origin: model.OriginKernel, Module: kernelModule}
	}
	q.Addr += shift
	res, _ := s.list.Lookup(context.Background(), q) // it never fails
	if len(res.Frames) > 0 {
		res.Frames[0].Start -= shift
		res.Flags |= s.flags
	}
	return res
}

// symbolChoice is the symbols for some of an image's code, which are chosen once.
type symbolChoice struct {
	start   sync.Once
	made    chan struct{}
	symbols atomic.Pointer[kernelSymbols]
}

// symbolsFor returns the symbols for the image's own code, or for all other. The error is ctx's.
func (k *Kernel) symbolsFor(ctx context.Context, image *kernelImage, inside bool) (*kernelSymbols, error) {
	if symbols := image.choice(inside).symbols.Load(); symbols != nil {
		return symbols, nil
	}
	select {
	case <-k.startChoosing(image, inside):
		return image.choice(inside).symbols.Load(), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (image *kernelImage) choice(inside bool) *symbolChoice {
	if inside {
		return &image.inside
	}
	return &image.outside
}

// startChoosing reads the symbols on a goroutine of their own, so that the work goes on
// for the next caller if one gives up.
func (k *Kernel) startChoosing(image *kernelImage, inside bool) (made <-chan struct{}) {
	choice := image.choice(inside)
	choice.start.Do(func() {
		choice.made = make(chan struct{})
		go func() {
			defer close(choice.made)
			k.choosing.Lock()
			defer k.choosing.Unlock()
			choice.symbols.Store(k.packedSymbols(image, inside))
		}()
	})
	return choice.made
}

// chooseSymbols takes the first list that is known to fit, and else the one given.
//
// For the image, perf's cached copy comes before the host's. The build ID vouches for
// that part of it, and it is read in a fifth of the time that the kernel takes to
// list its symbols. For modules it is only as good as the boot that first filled it.
func (k *Kernel) chooseSymbols(image *kernelImage, inside bool) *kernelSymbols {
	given := k.givenSymbols(image)
	if given.sure() && given.list.cut == nil {
		return given
	}
	if k.info().Symbols != nil {
		return &kernelSymbols{list: k.info().Symbols, sameBoot: true}
	}
	if inside {
		if cached := k.cachedSymbols(image); cached.sure() {
			return cached
		}
	}
	host := k.hostSymbols(image)
	switch {
	case host.sure() && (inside || host.sameBoot):
		return host
	case given.list != nil:
		if given.flags != 0 && (inside || !image.hasSize()) && image.End != 0 {
			k.addNote("%s could not be matched with the recorded kernel; its names are right only if it is of the same kernel and boot.", k.settings.Kallsyms)
		}
		return given
	}
	if cached := k.cachedSymbols(image); cached.sure() {
		return cached
	}
	if host.list == nil && k.given != nil {
		return given
	}
	return host
}

func (k *Kernel) givenSymbols(image *kernelImage) *kernelSymbols {
	if k.given == nil {
		return noKernelSymbols(nil)
	}
	fit := image.fit(k.given.Address)
	if fit.otherSize {
		k.addNote("%s was left out: it is of a kernel of another size than the recorded one.", k.settings.Kallsyms)
		return &kernelSymbols{reason: model.ReasonWrongBuild, err: fmt.Errorf("%s is of a kernel of another size than the recorded one", k.settings.Kallsyms)}
	}
	symbols := &kernelSymbols{list: k.given, shift: fit.shift, sameBoot: fit.shift == 0}
	if !fit.sameSize {
		symbols.flags = model.FlagUnverified
	}
	return symbols
}

// cachedSymbols are those that perf record saved under the kernel's build ID.
func (k *Kernel) cachedSymbols(image *kernelImage) *kernelSymbols {
	list, err := k.use(k.cachedList(image))
	if err != nil {
		return noKernelSymbols(err)
	}
	fit := image.fit(list.Address)
	if !fit.placed {
		return noKernelSymbols(nil)
	}
	return &kernelSymbols{list: list, shift: fit.shift}
}

func (k *Kernel) cachedList(image *kernelImage) *kallsymsRead {
	id := k.buildID(image)
	return k.list("cache "+id, func(warn func(error)) (*Kallsyms, error) { return k.readCached(id, warn) })
}

func (k *Kernel) readCached(id string, warn func(error)) (*Kallsyms, error) {
	home, _ := os.UserHomeDir()
	for _, root := range []string{k.settings.Root, home} {
		if root == "" || len(id) < 4 {
			continue
		}
		file, err := rootfs.Open(root, "/.debug/.build-id/"+id[:2]+"/"+id[2:]+"/kallsyms")
		if err != nil {
			continue
		}
		list, err := ReadKallsyms(file.Name(), file, warn)
		_ = file.Close()
		if err == nil {
			return list, nil
		}
	}
	return nil, fs.ErrNotExist
}

// hostList makes the cheap checks first, since the kernel takes tens of milliseconds to
// list its symbols.
func (k *Kernel) hostList(image *kernelImage) (list *kallsymsRead, sameBuild bool, err error) {
	recorded, running, release := k.buildID(image), k.host.BuildID(), k.info().Release
	if recorded != "" && running != "" && recorded != running || release != "" && release != k.host.Release() {
		return nil, false, fmt.Errorf("the recording is of another kernel than the host's (%s)", cmp.Or(release, recorded))
	}
	sameBuild = recorded != "" && recorded == running
	if !sameBuild && release == "" {
		return nil, false, errors.New("the recording does not say which kernel ran, so its kallsyms must be given")
	}
	return k.list("host", func(func(error)) (*Kallsyms, error) { return OpenKallsyms(k.host.Kallsyms(), func(error) {}) }), sameBuild, nil
}

func (k *Kernel) hostSymbols(image *kernelImage) *kernelSymbols {
	host, sameBuild, err := k.hostList(image)
	if err != nil {
		return noKernelSymbols(err)
	}
	list, err := k.use(host)
	if err != nil {
		return noKernelSymbols(err)
	}
	fit, booted := image.fit(list.Address), k.host.Booted()
	otherBoot := fit.shift != 0 || !k.info().Began.IsZero() && k.info().Began.Before(booted.Add(-bootSlack))
	sameBoot := !otherBoot && (fit.placed || !k.info().Booted.IsZero() && k.info().Booted.Sub(booted).Abs() < bootSlack)
	switch {
	case sameBuild && fit.placed, sameBoot && (sameBuild || fit.sameSize):
		return &kernelSymbols{list: list, shift: fit.shift, sameBoot: sameBoot}
	case otherBoot:
		return noKernelSymbols(errOtherBoot)
	}
	return noKernelSymbols(errors.New("the recording does not show that it is of the host's kernel and boot"))
}

func (k *Kernel) list(key string, read func(warn func(error)) (*Kallsyms, error)) *kallsymsRead {
	if k.lists[key] == nil {
		r := new(kallsymsRead)
		r.get = sync.OnceValues(func() (*Kallsyms, error) {
			return read(func(err error) { r.warnings = append(r.warnings, err) })
		})
		k.lists[key] = r
	}
	return k.lists[key]
}

func (k *Kernel) use(r *kallsymsRead) (*Kallsyms, error) {
	list, err := r.get()
	for _, warning := range r.warnings {
		k.settings.Warn(warning)
	}
	r.warnings = nil
	return list, err
}

// Preload starts to read the symbols of the image, for a caller that will look up its
// addresses later. It does not wait.
func (k *Kernel) Preload() {
	if image := k.lastImage(); image.hasSize() {
		k.startChoosing(image, true)
	}
}

// ReadAhead is Preload for a caller that has given the Info, and has yet to Map the image.
// It reads the list that chooseSymbols will most likely take.
func (k *Kernel) ReadAhead() {
	if k.given != nil || k.info().Symbols != nil || k.settings.Pack.Replaying() {
		return
	}
	go func() {
		k.choosing.Lock()
		defer k.choosing.Unlock()
		image := new(kernelImage)
		if _, err := k.cachedList(image).get(); err == nil {
			return
		}
		if host, _, err := k.hostList(image); err == nil {
			_, _ = host.get() // the error is kept too
		}
	}()
}

func (k *Kernel) buildID(image *kernelImage) string {
	return strings.ToLower(cmp.Or(image.File.BuildID, k.info().File.BuildID))
}
