package symbolize

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/symreplay/symreplay/internal/locate"
	"github.com/symreplay/symreplay/internal/pack"
	"github.com/symreplay/symreplay/internal/settings"
)

// These are the places at which a replay's findings about this host go into a pack, or
// come out of one in their stead.

// unpack gives a new mapping the build ID that was established for it.
func (f *mappedFile) unpack() {
	m := f.mapping
	f.packKey = pack.KeyOf(m.located())
	if stored := f.files.settings.Pack.Mapping(f.packKey); stored != nil {
		m.File.BuildID, m.Evidence.Doubtful = stored.BuildID, stored.Doubtful
	}
}

// settle notes or replaces the verdict on a mapping's file, which is nil if there is none.
func (f *mappedFile) settle(v *locate.Verdict) {
	journal, m := f.files.settings.Pack, f.mapping
	if stored := journal.Mapping(f.packKey); stored != nil && stored.Found && v != nil {
		v.Err, v.Unverified = stored.Failure.Err(), stored.Unverified
	}
	if !journal.Writing() {
		return
	}
	note := pack.Mapping{MappingKey: f.packKey, BuildID: m.File.BuildID, Doubtful: m.Evidence.Doubtful}
	if v != nil {
		note.Found, note.Unverified, note.Failure = true, v.Unverified, pack.FailureOf(v.Err)
	}
	journal.NoteMapping(note)
}

func (p *execImage) program() pack.Program { return pack.Program{PID: p.pid, Began: uint64(p.began)} }

// packJIT notes a file that was found for p.
func (f *jitFinder) packJIT(p *execImage, j *JIT, foreign bool) {
	if !f.settings.Pack.Writing() || j.reopen == nil {
		return
	}
	file, err := j.reopen()
	if err == nil {
		defer file.Close()
	}
	f.settings.Pack.NoteJIT(pack.JIT{Program: p.program(), Name: j.module, Foreign: foreign, Failure: pack.FailureOf(err)}, file)
}

// packUnopened notes a file of p's that could not be read.
func (f *jitFinder) packUnopened(p *execImage, miss *Result) {
	if f.settings.Pack.Writing() {
		failure := pack.Failure{Reason: string(miss.Reason), Text: miss.Err.Error()}
		f.settings.Pack.NoteJIT(pack.JIT{Program: p.program(), Name: miss.Module, Failure: failure, Remedy: miss.Remedy()}, nil)
	}
}

// unpackJITs gives p the files that were found for it.
func (f *jitFinder) unpackJITs(p *execImage) {
	journal := f.settings.Pack
	for _, stored := range journal.JITs {
		if stored.Program != p.program() {
			continue
		}
		if err := stored.Failure.Err(); err != nil {
			f.addMiss(p, Result{Reason: Reason(stored.Failure.Reason), Module: stored.Name, Origin: OriginJIT, Err: &remedyError{err, stored.Remedy}})
			continue
		}
		open := func(string) (*os.File, error) { return journal.Open(stored.Entry) }
		if jit, err := openRecordedJIT(stored.Name, open, settings.Apply(f.options())); err != nil {
			f.addMiss(p, unopenedJIT(stored.Name, err, "--perfmap or --jitdump"))
		} else {
			f.use(p, &sharedMap{JIT: jit}, stored.Foreign)
		}
	}
}

// packedSymbols is chooseSymbols, by way of the pack if there is one.
func (k *Kernel) packedSymbols(image *kernelImage, inside bool) *kernelSymbols {
	journal, key := k.settings.Pack, pack.KernelKey{Start: image.Start, Inside: inside}
	if journal.Replaying() && k.given == nil {
		return k.unpackSymbols(key)
	}
	s := k.chooseSymbols(image, inside)
	if !journal.Writing() {
		return s
	}
	note := pack.Kernel{KernelKey: key, Shift: s.shift, Unsure: s.flags != 0, SameBoot: s.sameBoot}
	if s.list == nil {
		note.Failure = pack.Failure{Reason: string(s.reason), Text: fmt.Sprint(s.err)}
		journal.NoteKernel(note, nil)
	} else {
		note.Cut = pack.FailureOf(s.list.cut)
		journal.NoteKernel(note, s.list.appendText(nil))
	}
	return s
}

func (k *Kernel) unpackSymbols(key pack.KernelKey) *kernelSymbols {
	journal := k.settings.Pack
	i := slices.IndexFunc(journal.Kernels, func(stored pack.Kernel) bool { return stored.KernelKey == key })
	if i < 0 {
		return noKernelSymbols(errors.New("the pack has no symbols for this kernel"))
	}
	stored := journal.Kernels[i]
	if stored.Entry == "" {
		return &kernelSymbols{reason: cmp.Or(Reason(stored.Failure.Reason), ReasonNoFile), err: stored.Failure.Err()}
	}
	list, err := k.use(k.list(stored.Entry, func(func(error)) (*Kallsyms, error) {
		file, err := journal.Open(stored.Entry)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return ReadKallsyms(stored.Entry, file)
	}))
	if err != nil {
		return &kernelSymbols{reason: ReasonBadFile, err: err}
	}
	list.cut = stored.Cut.Err()
	s := &kernelSymbols{list: list, shift: stored.Shift, sameBoot: stored.SameBoot}
	if stored.Unsure {
		s.flags = FlagUnverified
	}
	return s
}

// appendText appends the symbols in the form of /proc/kallsyms.
func (k *Kallsyms) appendText(text []byte) []byte {
	for _, s := range k.symbols {
		text = fmt.Appendf(text, "%016x %c %s", s.addr, s.kind, k.name(s))
		if s.module != 0 {
			text = append(append(text, '\t'), k.modules[s.module]...)
		}
		text = append(text, '\n')
	}
	return text
}
