package cli

import (
	"context"
	"errors"

	"github.com/symreplay/symreplay/symbolize"
)

func gatherPage(context.Context, *shell, string, symbolize.Recording, symbolize.Tiers) (writeFunc, error) {
	return nil, errors.New("--to html is not built yet")
}
