package perfdata

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/symreplay/symreplay/internal/object/elffile"
	"github.com/symreplay/symreplay/internal/read/cursor"
	"github.com/symreplay/symreplay/internal/read/rootfs"
	"github.com/symreplay/symreplay/symbolize"
)

const (
	// maxImageSize is above any kernel's. Old versions of perf let the kernel's
	// mapping reach to the first module or the end of memory, which says nothing.
	maxImageSize = 256 << 20
	// bootSlack allows for the time of day having been set since the boot.
	bootSlack = time.Minute
)

var errOtherBoot = errors.New("the recording is of another boot than the host's")

// choose returns the symbols that serve: those given, else the host's if it runs
// the same kernel and boot, else the copy that perf record put in its cache.
//
// For the kernel's own image the copy comes first. The build ID vouches for that
// part of it, and it is read in a fifth of the time that the kernel takes to list
// its symbols.
func (k *kernel) choose(inImage bool) *table {
	if k.given != nil {
		return k.givenTable()
	}
	if !inImage && k.hostTable().symbols != nil || k.cachedTable().symbols == nil {
		return k.hostTable()
	}
	return k.cachedTable()
}

func newTable(symbols *symbolize.Kallsyms, shift uint64, err error) *table {
	miss := symbolize.Result{Reason: symbolize.ReasonNoFile, Origin: symbolize.OriginKernel, Module: kernelPath, Err: err}
	return &table{symbols: symbols, shift: shift, miss: miss}
}

func (k *kernel) hostTable() *table {
	if k.fromHost == nil {
		symbols, err := k.hostSymbols()
		k.fromHost = newTable(symbols, 0, err)
	}
	return k.fromHost
}

func (k *kernel) cachedTable() *table {
	if k.fromCache == nil {
		k.fromCache = new(table)
		if symbols := k.cachedSymbols(); symbols != nil {
			if shift, known := k.relocation(symbols); known {
				k.fromCache = newTable(symbols, shift, nil)
			}
		}
	}
	return k.fromCache
}

func (k *kernel) givenTable() *table {
	if k.fromOption != nil {
		return k.fromOption
	}
	shift, known := k.relocation(k.given)
	fits, cannotFit := k.compareSize(k.given, shift)
	k.fromOption = newTable(k.given, shift, nil)
	if known && cannotFit {
		k.fromOption = newTable(nil, 0, fmt.Errorf("%s is of a kernel of another size than the recorded one", k.settings.Kallsyms))
		k.fromOption.miss.Reason = symbolize.ReasonWrongBuild
	} else if _, hasEnd := k.given.Address("_etext"); !known || hasEnd && !fits {
		k.notes.Add("%s could not be matched with the recorded kernel; its names are right only if it is of the same kernel and boot.", k.settings.Kallsyms)
	}
	return k.fromOption
}

// relocation returns how far the symbols' boot moved the kernel from where the
// recorded one had it. The recording has no address if the kernel hid it.
func (k *kernel) relocation(symbols *symbolize.Kallsyms) (shift uint64, known bool) {
	if k.image == nil || k.image.Offset == 0 {
		return 0, false
	}
	addr, ok := symbols.Address(k.anchor)
	if !ok {
		return 0, false
	}
	return addr - k.image.Offset, true
}

// compareSize tells kernels apart without a build ID: perf ends the mapping at
// _etext or, in later versions, at _edata.
func (k *kernel) compareSize(symbols *symbolize.Kallsyms, shift uint64) (fits, cannotFit bool) {
	if k.image == nil || k.image.End-k.image.Start > maxImageSize {
		return false, false
	}
	end := k.image.End + shift
	text, hasText := symbols.Address("_etext")
	if hasText && end == text {
		return true, false
	}
	data, hasData := symbols.Address("_edata")
	fits = hasData && end == data
	return fits, !fits && hasText && (hasData || end < text)
}

// hostSymbols makes the cheap checks first, since the kernel takes tens of
// milliseconds to list its symbols.
func (k *kernel) hostSymbols() (*symbolize.Kallsyms, error) {
	recorded, running := k.buildID(), k.hostBuildID()
	if recorded != "" && running != "" && recorded != running || k.info.Release != "" && k.info.Release != k.hostRelease() {
		return nil, fmt.Errorf("the recording is of another kernel than the host's (%s)", cmp.Or(k.info.Release, recorded))
	}
	boot, began := k.hostBoot(), k.info.Wall
	if !began.IsZero() && began.Before(boot.Add(-bootSlack)) {
		return nil, errOtherBoot
	}
	symbols, err := symbolize.OpenKallsyms(filepath.Join(k.host, "proc/kallsyms"))
	if err != nil {
		return nil, err
	}
	shift, known := k.relocation(symbols)
	if shift != 0 {
		return nil, errOtherBoot
	}
	sameSize, _ := k.compareSize(symbols, 0)
	sameKernel := sameSize || recorded != "" && recorded == running
	sameBoot := known || !began.IsZero() && began.Add(-time.Duration(k.info.WallAt)).Sub(boot).Abs() < bootSlack
	if !sameKernel || !sameBoot {
		return nil, errors.New("the recording does not show that it is of the host's kernel and boot")
	}
	return symbols, nil
}

func (k *kernel) buildID() string {
	if k.image != nil && k.image.File.BuildID != "" {
		return k.image.File.BuildID
	}
	return k.info.BuildIDs[kernelPath]
}

func (k *kernel) cachedSymbols() *symbolize.Kallsyms {
	id := k.buildID()
	if len(id) < 4 {
		return nil
	}
	home, _ := os.UserHomeDir()
	for _, root := range []string{k.settings.Root, home} {
		if root == "" {
			continue
		}
		file, err := rootfs.Open(root, "/.debug/.build-id/"+id[:2]+"/"+id[2:]+"/kallsyms")
		if err != nil {
			continue
		}
		symbols, err := symbolize.ReadKallsyms(file.Name(), file)
		if _ = file.Close(); err == nil {
			return symbols
		}
	}
	return nil
}

// hostFile is empty on a system that lacks the file, which then matches nothing.
func (k *kernel) hostFile(name string) []byte {
	data, _ := os.ReadFile(filepath.Join(k.host, name))
	return data
}

func (k *kernel) hostRelease() string {
	return strings.TrimSpace(string(k.hostFile("proc/sys/kernel/osrelease")))
}

func (k *kernel) hostBoot() time.Time {
	_, after, _ := strings.Cut(string(k.hostFile("proc/stat")), "\nbtime ")
	var seconds int64
	_, _ = fmt.Sscan(after, &seconds)
	return time.Unix(seconds, 0)
}

// hostBuildID reads the running kernel's ELF notes, which are in the host's byte order.
func (k *kernel) hostBuildID() string {
	const name = "sys/kernel/notes"
	bigEndian := binary.NativeEndian.Uint16([]byte{0, 1}) == 1
	return elffile.BuildIDInNotes(cursor.New(name, k.hostFile(name), bigEndian), 4)
}
