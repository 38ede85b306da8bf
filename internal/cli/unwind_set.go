package cli

import (
	"context"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

// maxSetSize is room for a million mappings.
const maxSetSize = 256 << 20

// mappingSet is a SET.json.
type mappingSet struct {
	Arch    string
	Modules []struct {
		File               string
		Start, End, Offset hexNumber
	}

	path string
	arch unwind.Arch
}

func readSet(s *shell, path string) (*mappingSet, error) {
	r, err := s.reader(path)
	if err != nil {
		return nil, err
	}
	set := &mappingSet{path: path}
	if err := set.decode(r); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return set, nil
}

func (set *mappingSet) decode(r io.Reader) error {
	text, err := plainText(r)
	if err != nil {
		return err
	}
	data, err := io.ReadAll(io.LimitReader(text, maxSetSize+1))
	if err != nil {
		return err
	} else if len(data) > maxSetSize {
		return fmt.Errorf("larger than the limit of %d MiB", maxSetSize>>20)
	}
	if err := json.Unmarshal(data, set); err != nil {
		return fmt.Errorf("not a set of mappings in JSON: %w", placeJSONError(err))
	}
	for _, arch := range []unwind.Arch{unwind.ARM, unwind.ARM64, unwind.AMD64} {
		if set.Arch == arch.String() {
			set.arch = arch
		}
	}
	if set.arch == 0 {
		return fmt.Errorf(`"arch" is %.40q: want arm, arm64 or amd64`, set.Arch)
	}
	if len(set.Modules) == 0 {
		return errors.New(`"modules" lists no mappings`)
	}
	for i, m := range set.Modules {
		if !m.Start.given || m.Start.value >= m.End.value {
			return fmt.Errorf(`module %d: want a "start" below its "end"`, i+1)
		}
	}
	return nil
}

// open returns the process that the set describes. A file that does not serve
// is an error: the set was written to name it.
func (set *mappingSet) open(ctx context.Context, s *shell, sources *sourceFlags) (*symbolize.Process, error) {
	opts, err := sources.options(s)
	if err != nil {
		return nil, err
	}
	folder, err := filepath.Abs(filepath.Dir(set.path))
	if err != nil {
		return nil, err
	}
	files, done := symbolize.FilesFor(opts...)
	s.onExit(done)
	p := symbolize.NewProcess(files)
	for i, m := range set.Modules {
		mapping := symbolize.Mapping{Start: m.Start.value, End: m.End.value, Offset: m.Offset.value}
		if mapping.File.Path = m.File; m.File != "" && m.File[0] != '[' && !filepath.IsAbs(m.File) {
			mapping.File.Path = filepath.Join(folder, m.File)
		}
		p.Map(0, mapping)
		if err := set.check(ctx, p, mapping); err != nil {
			return nil, fmt.Errorf("%s, module %d: %w", set.path, i+1, err)
		}
	}
	jits, err := symbolize.OpenJITs(opts...)
	for _, jit := range jits {
		s.onExit(jit.Close)
		p.AddJIT(jit)
	}
	return p, err
}

func (set *mappingSet) check(ctx context.Context, p *symbolize.Process, m symbolize.Mapping) error {
	if m.File.Path == "" || m.File.Path[0] == '[' {
		return nil // Anonymous memory, or the kernel's, such as [vdso].
	}
	res, err := p.Lookup(ctx, symbolize.Query{Addr: m.Start})
	switch {
	case err != nil:
		return err
	case res.Err != nil && (res.Reason == symbolize.ReasonNoFile || res.Reason == symbolize.ReasonBadFile || res.Reason == symbolize.ReasonWrongBuild):
		return res.Err
	}
	if f, err := elf.Open(m.File.Path); err == nil {
		defer func() { _ = f.Close() }()
		if unwind.ArchOf(f.Machine) != set.arch {
			return fmt.Errorf("%s is code for %v, but the set is for %v", m.File.Path, f.Machine, set.arch)
		}
	}
	return nil
}
