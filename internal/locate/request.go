package locate

import (
	"fmt"
	"io/fs"

	"github.com/symreplay/symreplay/internal/object"
)

// Kind says which of a build's files is wanted. The values are symbolize.Kind's.
type Kind uint8

// The kinds of file.
const (
	KindBinary Kind = iota + 1
	KindDebug
)

// Request says what is known of a file that is wanted.
type Request struct {
	Kind Kind
	// Part holds the build ID, if that is known.
	object.Part
	// Path is where the file lay on the machine that ran it, or where a link to it
	// points. It may be anything.
	Path string
	// Link is set for a file that another refers to.
	Link *Link
}

// Link is what one file says of another that holds its debug data.
type Link struct {
	// Name is as the file has it, and may be empty.
	Name string
	// From is the name of the file that refers to it.
	From string
	// Supplement says that the file is the one in which dwz put shared DWARF.
	Supplement bool
	// Companion says that DWARF names the file, and that it is wanted by a lookup.
	Companion bool

	otherPaths []string    // where else Name may point
	crc        *uint32     // from .gnu_debuglink
	binary     fs.FileInfo // which is not its own debug file; may be nil
	addrSize   int
	sections   []object.Section // the binary's
}

// VDSO is the path of the library that the kernel maps into each process.
const VDSO = "[vdso]"

// String names the file in a message.
func (r *Request) String() string {
	what := "binary"
	if r.Kind == KindDebug {
		what = "debug file"
	}
	if r.Path != "" {
		what += " " + r.Path
	}
	if r.BuildID != "" {
		what += " with build ID " + r.BuildID
	}
	return what
}

// NotFound returns the error for a file that no source has.
func (r *Request) NotFound() error { return fmt.Errorf("%s: %w", r, fs.ErrNotExist) }

// WithoutPaths returns the request for a source in which paths mean nothing.
func (r *Request) WithoutPaths() *Request {
	byID := *r
	byID.Path = ""
	return &byID
}
