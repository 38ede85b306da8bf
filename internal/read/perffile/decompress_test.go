package perffile

import (
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExpansionIsLimited(t *testing.T) {
	const size = 1 << 20
	z, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	piece := z.EncodeAll(make([]byte, size), nil)
	expand := func(fed, decoded int64) error {
		d := newDecompressor()
		defer d.stop()
		d.fed, d.decoded = fed, decoded
		d.feed(piece, 0)
		_, err := d.peek(size)
		return err
	}
	assert.NoError(t, expand(0, freeExpansion-size))
	assert.NoError(t, expand(freeExpansion/500, freeExpansion))
	assert.ErrorContains(t, expand(0, freeExpansion), "limit on expansion")
}
