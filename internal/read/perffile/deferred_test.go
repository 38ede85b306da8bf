package perffile

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pt "github.com/symreplay/symreplay/internal/testsupport/perftest"
)

func deferredSample(r *pt.Recording, time uint64, pid int32, cookie uint64) {
	r.Sample(pt.Sample{PID: pid, TID: pid, Time: time, InKernel: true, Chain: []uint64{pt.Kernel, 0xf1, pt.Deferred, cookie}})
}

// sleepers has two threads go to sleep, of which one wakes after so many samples of a third.
func sleepers(others uint64) *pt.Recording {
	r := pt.New()
	deferredSample(r, 1, 1, 77)
	deferredSample(r, 2, 2, 78)
	for i := range others {
		r.Add(uint32(TypeSample), 2, []uint64{0xb1, 3, 3 + i, 1, 0})
		if i%100 == 0 {
			r.Round()
		}
	}
	r.Timed(3+others, uint32(typeDeferredChain), 2, []uint64{77, 2, 0xa1, 0xa2})
	return r
}

func TestDeferredChainIsWaitedFor(t *testing.T) {
	chainLengths := func(r *Reader) (lengths []int) {
		defer r.Close()
		for range 2 {
			rec, err := r.Next(t.Context())
			require.NoError(t, err)
			lengths = append(lengths, len(rec.Sample.Chain))
		}
		return lengths
	}
	warn := func(err error) { t.Error(err) }
	long := sleepers(3 * nearChain).Pipe()

	file, err := Open("test.data", bytes.NewReader(long), int64(len(long)), warn)
	require.NoError(t, err)
	assert.Equal(t, []int{3, 1}, chainLengths(file))
	assert.EqualValues(t, 1, file.Chainless)
	assert.Less(t, len(file.queue.entries), nearChain+1000, "the chain is fetched, and what lies between is not kept")

	stream, err := OpenStream("-", bytes.NewReader(sleepers(1000).Pipe()), warn)
	require.NoError(t, err)
	assert.Equal(t, []int{3, 1}, chainLengths(stream))

	stream, err = OpenStream("-", bytes.NewReader(long), warn)
	require.NoError(t, err)
	stream.queue.limit = 6 * chunkSize
	assert.Equal(t, []int{1, 1}, chainLengths(stream))
	assert.LessOrEqual(t, len(stream.queue.chunks), 7)
}

func TestDeferredChainOfTheNextProgramIsLeftOut(t *testing.T) {
	r := pt.New()
	deferredSample(r, 1, 7, 77)
	r.Exec(2, 7, "next")
	deferredSample(r, 3, 7, 77)
	r.Timed(4, uint32(typeDeferredChain), 2, []uint64{77, 1, 0xa1})
	records := mustRead(t, r.File()).records
	assert.Len(t, records[0].Sample.Chain, 1)
	assert.Len(t, records[2].Sample.Chain, 2)
}
