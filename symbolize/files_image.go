package symbolize

import (
	"cmp"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/symreplay/symreplay/internal/object/elffile"
	"github.com/symreplay/symreplay/internal/read/mapfile"
)

// image is the bytes of one ELF file whose build ID has been checked.
type image struct {
	name   string
	inRoot string
	data   []byte
	// mapping and info are nil for bytes that a Finder gave.
	mapping *mapfile.File
	info    fs.FileInfo
}

// badFileError marks an error as the fault of a file's contents.
type badFileError struct{ error }

func (e badFileError) Unwrap() error { return e.error }

// reasonFor gives the reason for a file that could not be loaded.
func reasonFor(err error) Reason {
	if _, bad := errors.AsType[badFileError](err); bad {
		return ReasonBadFile
	}
	if errors.Is(err, ErrWrongBuild) {
		return ReasonWrongBuild
	}
	return ReasonNoFile
}

// checkSource returns nil if src is an ELF file of the build and the kind asked for.
func checkSource(src Source, req fileRequest) error {
	var turn mappingTurn
	turn.take()
	defer turn.leave()
	img, _, err := openImage(src, req)
	if err == nil {
		img.close()
	}
	return err
}

// findImage asks a Finder for a file, and maps it if it is the right one.
func findImage(ctx context.Context, finder Finder, req fileRequest) (*image, *elffile.File, error) {
	src, err := finder.Find(ctx, req.id, req.want)
	if err != nil {
		return nil, nil, err
	}
	defer src.close()
	return openImage(src, req)
}

// openImage maps src, which it leaves open, and returns its parsed headers too.
func openImage(src Source, req fileRequest) (*image, *elffile.File, error) {
	id := req.id
	img := &image{name: src.Path, inRoot: src.inRoot, data: src.Data}
	if src.Data == nil {
		if err := img.mapFile(src.File); err != nil {
			return nil, nil, err
		}
	}
	if img.name == "" {
		img.name = "the file " + id.label()
	}
	headers, buildID, err := img.parse()
	if errors.Is(err, mapfile.ErrFault) {
		err = fmt.Errorf("%s: %w", img.name, err)
	}
	switch {
	case err != nil:
		err = badFileError{err}
	case id.BuildID != "" && buildID == "" && headers.Damage != nil:
		err = badFileError{headers.Damage}
	case req.want == KindDebug && headers.Damage != nil:
		err = badFileError{headers.Damage}
	case req.want == KindDebug && !slices.ContainsFunc(headers.Sections, isDebugSection):
		// A stripped copy of the binary has the right build ID too.
		err = notFound(id, req.want)
	default:
		err = checkBuild(img.name, id.BuildID, buildID)
	}
	if err != nil {
		img.close()
		return nil, nil, err
	}
	return img, headers, nil
}

func isDebugSection(s elffile.Section) bool {
	return s.Type == elf.SHT_SYMTAB || strings.HasPrefix(s.Name, ".debug_") || strings.HasPrefix(s.Name, ".zdebug_")
}

func (img *image) mapFile(file *os.File) (err error) {
	if file == nil {
		if img.name == "" {
			return errors.New("the Finder returned an empty Source and no error")
		}
		if file, err = mapfile.OpenRegular(img.name); err != nil {
			return err
		}
		defer file.Close()
	}
	if img.name == "" {
		img.name = file.Name()
	}
	if img.info, err = file.Stat(); err != nil {
		return err
	}
	if img.mapping, err = mapfile.Map(file); err != nil {
		return err
	}
	img.data = img.mapping.Data
	return nil
}

func (img *image) parse() (headers *elffile.File, buildID string, err error) {
	defer mapfile.Recover(mapfile.Guard(), &err)
	if headers, err = elffile.Parse(img.name, img.data); err != nil {
		return nil, "", err
	}
	return headers, cmp.Or(headers.SupplementID(), headers.BuildID()), nil
}

func (img *image) close() {
	if img.mapping != nil {
		_ = img.mapping.Close() // fails only for a range that is not mapped
	}
}

// A canary is a word of a mapped file, with the value that it had on loading.
//
// Reading past a truncated file's end faults, but the rest of its last page
// reads as zeros, and a file that is overwritten in place reads as the new one.
// Either would give wrong names in silence, so each lookup checks two words.
type canary struct {
	word  *[8]byte
	value uint64
}

func (c canary) alive() bool { return binary.LittleEndian.Uint64(c.word[:]) == c.value }

// canaries picks the end of the build ID, and the last word that is not zero.
func (img *image) canaries(headers *elffile.File) (list []canary, err error) {
	const size = 8
	if img.mapping == nil {
		return nil, nil
	}
	defer mapfile.Recover(mapfile.Guard(), &err)
	at := func(b []byte) canary {
		word := (*[size]byte)(b[len(b)-size:])
		return canary{word, binary.LittleEndian.Uint64(word[:])}
	}
	if note, _ := headers.Raw(headers.Section(".note.gnu.build-id")); len(note) >= size {
		list = append(list, at(note))
	}
	end := len(img.data) // an ELF header alone is longer than a word
	for end > max(size, len(img.data)-4096) && img.data[end-1] == 0 {
		end--
	}
	return append(list, at(img.data[:end])), nil
}
