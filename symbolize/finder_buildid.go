package symbolize

import (
	"fmt"
	"strings"
)

const (
	// maxBuildIDDigits is for 128 bytes; a SHA-1, the usual kind, has 20.
	maxBuildIDDigits = 256
	// perfBuildIDDigits is the size of perf's field for a build ID.
	perfBuildIDDigits = 40
)

// canonical returns id with its build ID in lower case. It refuses one that is
// not hexadecimal, since build IDs become parts of paths and URLs.
func (id FileID) canonical() (FileID, error) {
	if len(id.BuildID) > maxBuildIDDigits {
		return id, fmt.Errorf("build ID %.40q...: longer than the limit of %d digits", id.BuildID, maxBuildIDDigits)
	}
	if len(id.BuildID)%2 != 0 || strings.Trim(id.BuildID, "0123456789abcdefABCDEF") != "" {
		return id, fmt.Errorf("build ID %q: not pairs of hexadecimal digits", id.BuildID)
	}
	id.BuildID = strings.ToLower(id.BuildID)
	return id, nil
}

// label names the file in a message.
func (id FileID) label() string {
	switch {
	case id.BuildID == "":
		return id.Path
	case id.Path == "":
		return "with build ID " + id.BuildID
	}
	return id.Path + " with build ID " + id.BuildID
}

// sameBuild compares a recorded build ID with a file's. perf cuts a longer ID to
// fit its field, and before version 5.11 it padded a shorter one with zeros.
func sameBuild(recorded, actual string) bool {
	switch {
	case strings.EqualFold(recorded, actual):
		return true
	case len(recorded) != perfBuildIDDigits || actual == "":
		return false
	}
	n := min(len(recorded), len(actual))
	return strings.EqualFold(recorded[:n], actual[:n]) && strings.Trim(recorded[n:], "0") == ""
}

// checkBuild refuses the file called name if it is not the recorded build.
func checkBuild(name, recorded, actual string) error {
	switch {
	case recorded == "" || sameBuild(recorded, actual):
		return nil
	case actual == "":
		return fmt.Errorf("%s: %w: it has no build ID, and %s is wanted", name, ErrWrongBuild, recorded)
	}
	return fmt.Errorf("%s: %w: its build ID is %s, and %s is wanted", name, ErrWrongBuild, actual, recorded)
}
