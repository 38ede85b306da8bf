package cli

import (
	"errors"
	"fmt"

	"github.com/symreplay/symreplay/symbolize"
)

// openJIT opens the maps that --perfmap and --jitdump name, which must be of one
// process. Where it has both, the jitdump answers.
func openJIT(opts []symbolize.Option) (closableResolver, error) {
	jits, err := symbolize.OpenJITs(opts...)
	if err != nil {
		return nil, err
	}
	for _, other := range jits[1:] {
		if a, b := jits[0].PID(), other.PID(); a != b && a != 0 && b != 0 && err == nil {
			err = fmt.Errorf("the maps are of processes %d and %d; lookup takes those of one", a, b)
		}
		err = errors.Join(err, other.Close())
	}
	if err != nil {
		return nil, errors.Join(err, jits[0].Close())
	}
	return jits[0], nil
}
