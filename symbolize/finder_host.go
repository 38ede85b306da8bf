package symbolize

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// vdsoPath is the name of the library that the kernel maps into each process.
const vdsoPath = "[vdso]"

// NewLocalFinder returns the Finder for one's own recordings and processes. It
// reads any regular file of this host, so a server should use [NewDirFinder].
//
// With an empty root it searches the host as NewDirFinder searches a folder,
// then the running kernel's vDSO and perf's cache in ~/.debug. Otherwise it
// searches root first, and the host's files serve only if their build ID is the
// one asked for.
func NewLocalFinder(root string) Finder {
	host := Finders(dirFinder(""), FinderFunc(findOwnVDSO), FinderFunc(findInPerfCache))
	if root == "" {
		return host
	}
	return Finders(NewDirFinder(root), provenByBuildID{host})
}

// provenByBuildID passes on only the files that have the build ID asked for.
type provenByBuildID struct{ Finder }

func (f provenByBuildID) Find(ctx context.Context, id FileID, want Kind) (Source, error) {
	if id.BuildID != "" {
		// Another build at the same path is no news about the recording.
		if src, err := f.Finder.Find(ctx, id, want); err == nil {
			return src, nil
		}
	}
	return Source{}, notFound(id, want)
}

// findInPerfCache looks where `perf record` copies the files that it sampled.
func findInPerfCache(ctx context.Context, id FileID, want Kind) (Source, error) {
	home, err := os.UserHomeDir()
	if err != nil || id.BuildID == "" {
		return Source{}, notFound(id, want)
	}
	return NewDirFinder(filepath.Join(home, ".debug")).Find(ctx, FileID{BuildID: id.BuildID}, want)
}

// findOwnVDSO copies this process's vDSO, which is that of every process of the
// same word size under the running kernel.
func findOwnVDSO(_ context.Context, id FileID, want Kind) (Source, error) {
	if id.Path != vdsoPath || want != KindBinary {
		return Source{}, notFound(id, want)
	}
	maps, _ := os.ReadFile("/proc/self/maps") // absent on other systems, like the vDSO
	for line := range strings.Lines(string(maps)) {
		if !strings.HasSuffix(line, " "+vdsoPath+"\n") {
			continue
		}
		var start, end int64
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err != nil {
			break
		}
		mem, err := os.Open("/proc/self/mem")
		if err != nil {
			return Source{}, err
		}
		data := make([]byte, end-start)
		_, err = mem.ReadAt(data, start)
		_ = mem.Close()
		return Source{Data: data, Path: vdsoPath}, err
	}
	return Source{}, notFound(id, want)
}
