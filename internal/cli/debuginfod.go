package cli

import (
	"errors"
	"strings"

	"github.com/symreplay/symreplay/symbolize/debuginfod"
)

// newDebuginfod returns a client for the values of --debuginfod. Servers learn
// what is being profiled, so those of DEBUGINFOD_URLS are asked only on request.
func newDebuginfod(args []string) (*debuginfod.Client, error) {
	config, err := debuginfod.ConfigFromEnv()
	if err != nil {
		return nil, err
	}
	fromEnv := config.URLs
	config.URLs = nil
	for _, arg := range args {
		if arg == "env" {
			config.URLs = append(config.URLs, fromEnv...)
		} else {
			config.URLs = append(config.URLs, strings.Fields(arg)...)
		}
	}
	if len(config.URLs) == 0 {
		return nil, errors.New("--debuginfod names no server: give a URL, or set DEBUGINFOD_URLS for \"env\"")
	}
	return debuginfod.New(config)
}
