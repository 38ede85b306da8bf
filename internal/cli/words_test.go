package cli

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAddressesOfEveryLengthArePrintedAsFmtDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 6500 {
		addr := random.Uint64() >> (i % 65)
		require.Equal(t, fmt.Sprintf("at %#x", addr), string(appendHex([]byte("at "), addr)))
	}
}
