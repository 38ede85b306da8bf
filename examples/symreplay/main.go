// Symreplay names the addresses in a profile as of the moment each was sampled,
// and says why for those that it cannot name. Run "symreplay help" for its verbs.
package main

import (
	"os"

	"github.com/symreplay/symreplay/internal/cli"
)

func main() { os.Exit(cli.Main()) }
