package answers

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/model"
)

func answerFor(addr uint64) model.Result {
	res := model.Result{Module: "app", Offset: addr + 1, Origin: model.OriginNative, Frames: []model.Frame{}}
	for i := range int(addr % 4) {
		res.Frames = append(res.Frames, model.Frame{Function: "f", Line: int(addr) + i})
	}
	if addr%4 == 0 {
		res.Reason = model.ReasonGap
	} else if addr%7 == 0 {
		res.Flags, res.Candidates = model.FlagAmbiguous, []string{"g"}
	}
	return res
}

func TestGoroutinesGetWhatWasPut(t *testing.T) {
	table := Table{Total: new(atomic.Int64)}
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() {
			buf := make([]model.Frame, 4)
			for addr := range uint64(3000) {
				put := answerFor(addr)
				table.Put(addr, &put)
				clear(put.Frames)
				var got model.Result
				assert.True(t, table.Get(addr, buf, &got))
				assert.Equal(t, answerFor(addr), got)
				clear(got.Frames)
			}
		})
	}
	all.Wait()
	assert.Greater(t, table.Total.Load(), int64(3000*100))
}

func TestWhatIsNotKept(t *testing.T) {
	var total atomic.Int64
	table := Table{Total: &total}
	var res model.Result
	table.Put(1, &model.Result{Degraded: true})
	table.Put(2, &model.Result{Reason: model.ReasonBadFile, Err: errors.New("cut")})
	assert.False(t, table.Get(1, nil, &res) || table.Get(2, nil, &res))

	one := answerFor(1)
	for addr := range uint64(Limit) {
		table.Put(addr, &one)
	}
	size, addr := total.Load(), uint64(Limit)
	assert.Zero(t, testing.AllocsPerRun(1, func() {
		for range 1000 {
			addr++
			table.Put(addr, &one)
		}
	}))
	assert.Equal(t, size, total.Load())
	assert.False(t, table.Get(addr, nil, &res))
	require.True(t, table.Get(Limit-1, nil, &res))

	table.Close()
	table.Put(0, &one)
	assert.False(t, table.Get(0, nil, &res))
	assert.Zero(t, total.Load())
}

func TestAddKeepsOneAnswerForEachAddress(t *testing.T) {
	var table Table
	one, two := answerFor(1), answerFor(2)
	first := table.Add(1, &one, Linked)
	assert.True(t, first.Equal(&one))
	assert.Equal(t, Summary{ID: first.ID, Origin: model.OriginNative, Depth: 1, Role: Linked}, first.Summary)
	assert.Equal(t, first, table.Add(1, &two, Root), "another goroutine was first")
	assert.NotEqual(t, first.ID, table.Add(2, &one, 0).ID)

	var found Answer
	table.AddAgain(3, first)
	require.True(t, table.Find(3, &found))
	assert.Equal(t, first, found)

	table.Add(4, &model.Result{Reason: model.ReasonBadFile, Err: errors.New("cut")}, 0)
	assert.True(t, table.Find(4, &found))
	assert.False(t, table.Get(4, nil, new(model.Result)), "a Lookup asks again")

	table.Close()
	assert.True(t, table.Add(5, &two, 0).Equal(&two))
	assert.False(t, table.Find(5, &found))
}

func TestAddStartsAfreshAtItsLimit(t *testing.T) {
	table := Table{Total: new(atomic.Int64)}
	one := answerFor(1)
	oldest := table.Add(0, &one, 0)
	for addr := uint64(1); addr <= Limit; addr++ {
		table.Add(addr, &one, 0)
	}
	var found Answer
	assert.False(t, table.Find(0, &found))
	assert.True(t, table.Find(Limit, &found))
	assert.Less(t, table.Total.Load(), int64(4096))
	assert.True(t, oldest.Equal(&one), "what was handed out stays as it is")
}
