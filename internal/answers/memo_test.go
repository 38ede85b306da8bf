package answers

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFullMemoForgetsButNeverMistakes(t *testing.T) {
	var memo Memo[ID]
	for id := ID(1); id <= 2*memoLimit; id++ {
		value, known := memo.At(id)
		if known {
			t.Fatal("the newest ID was confused with another", id)
		}
		*value = id
	}
	kept := 0
	for id := ID(1); id <= 2*memoLimit; id++ {
		if value := memo.Find(id); value != nil {
			kept++
			if *value != id {
				t.Fatal("a wrong value", id)
			}
		}
	}
	assert.Equal(t, memoLimit, kept)
}

func TestEachIDButZeroHasItsOwnValue(t *testing.T) {
	var memo Memo[string]
	for _, id := range []ID{1, 2, ID(2).Variant(), 0, ID(0).Variant()} {
		_, known := memo.At(id)
		assert.False(t, known)
		_, known = memo.At(id)
		assert.Equal(t, id != 0, known)
	}
}
