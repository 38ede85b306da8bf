package symbolize

import (
	"context"
	"io/fs"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/backendtest"
)

const namedBase = 0x7f0000000000

func processWith(files *Files, id FileID) *Process {
	p := NewProcess(files)
	p.Map(1, Mapping{Start: namedBase, End: namedBase + 0x4000, File: id})
	return p
}

func nameHidden(t *testing.T, n *Namer, p *Process) (Result, LocationID) {
	t.Helper()
	stack := []Site{{Addr: namedBase + backendtest.Hidden}}
	require.NoError(t, n.Name(t.Context(), p, 2, stack))
	var s Sample
	s.SetStack(stack)
	return s.Stack[0].Result, s.IDs()[0]
}

func TestNamersAndLookupsShareAFilesAnswers(t *testing.T) {
	files := testFiles(t, giving(Source{Data: buildA.File("lib.full")}, nil))
	p := processWith(files, idOf(buildA))
	want, err := p.Lookup(t.Context(), Query{Addr: namedBase + backendtest.Hidden})
	require.NoError(t, err)
	assertHidden(t, buildA, want)

	got, id := nameHidden(t, NewNamer(), p)
	assert.Equal(t, want, got)
	_, again := nameHidden(t, NewNamer(), processWith(files, idOf(buildA)))
	assert.Equal(t, id, again)
	assert.EqualValues(t, 1, files.Stats().Lookups, "the file was asked once")
}

func TestANamersAnswersCountAgainstTheBudget(t *testing.T) {
	files := testFiles(t, giving(Source{Data: buildA.File("lib.full")}, nil))
	p, namer := processWith(files, idOf(buildA)), NewNamer()
	nameHidden(t, namer, p)
	before := files.Stats().HeapBytes
	stack := make([]Site, 0x4000)
	for i := range stack {
		stack[i].Addr = namedBase + uint64(i)
	}
	require.NoError(t, namer.Name(t.Context(), p, 2, stack))
	assert.Greater(t, files.Stats().HeapBytes, before+int64(len(stack))*64)
}

func TestANamerDropsWhatAReplacedFileAnswered(t *testing.T) {
	var current atomic.Pointer[[]byte]
	current.Store(new(buildA.File("lib.stripped")))
	files := testFiles(t, FinderFunc(func(_ context.Context, _ FileID, want Kind) (Source, error) {
		if want != KindBinary {
			return Source{}, fs.ErrNotExist
		}
		return Source{Data: *current.Load()}, nil
	}))
	p, namer := processWith(files, idOf(buildA)), NewNamer()
	before, oldID := nameHidden(t, namer, p)
	require.Equal(t, ReasonStripped, before.Reason)

	current.Store(new(buildA.File("lib.full")))
	files.Forget(idOf(buildA))
	after, id := nameHidden(t, namer, p)
	assertHidden(t, buildA, after)
	assert.NotEqual(t, oldID, id)
}

func TestAMissingFilesAddressesKeepTheirIDs(t *testing.T) {
	files, namer := testFiles(t, giving(Source{}, fs.ErrNotExist)), NewNamer()
	res, id := nameHidden(t, namer, processWith(files, idOf(buildA)))
	_, again := nameHidden(t, namer, processWith(files, idOf(buildA)))
	assert.Equal(t, ReasonNoFile, res.Reason)
	assert.NotZero(t, id)
	assert.Equal(t, id, again)
}
