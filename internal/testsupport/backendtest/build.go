package backendtest

import (
	"bytes"
	"embed"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

//go:embed testdata
var fixtures embed.FS

// File offsets in the fixtures made from lib.c, as objdump shows them.
const (
	Hidden    = 0x1000 // hidden's first instruction, which is inlined's line 6
	Exported  = 0x100d // exported's first instruction
	HiddenLLD = 0x32c  // Hidden in the files that lld linked
)

// A Build is one of 10,000 builds of testdata/lib.c. Each has its own build ID
// and function names, so an answer from the wrong file shows.
type Build int

const placeholder = "BUILD0000"

func (b Build) tag() string { return fmt.Sprintf("BUILD%04d", int(b)) }

// ID returns the build ID.
func (b Build) ID() string { return hex.EncodeToString([]byte("the " + b.tag() + " of lib")) }

// Name returns this build's name for "inlined", "hidden" or "exported".
func (b Build) Name(function string) string { return function + "_" + b.tag() }

// Stamp returns a copy of build 0's file as this build would have it.
func (b Build) Stamp(file []byte) []byte {
	return bytes.ReplaceAll(file, []byte(placeholder), []byte(b.tag()))
}

// File returns this build's form of a fixture, such as "lib.full".
func (b Build) File(fixture string) []byte {
	data, err := fixtures.ReadFile("testdata/" + fixture)
	if err != nil {
		panic(err) // a mistake in a test
	}
	return b.Stamp(data)
}

// Write saves this build's form of a fixture as dir/name, and returns that path.
func (b Build) Write(t testing.TB, fixture, dir, name string) string {
	t.Helper()
	path := filepath.Join(dir, filepath.FromSlash(name))
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, b.File(fixture), 0o644))
	return path
}
