package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/symreplay/symreplay/symbolize"
)

// maxWarningNotes keeps a recording of many damaged files from burying the report.
const maxWarningNotes = 8

// withWarnings adds the warnings so far to a summary's notes. Each says that
// something was not read, and a report is often kept where standard error is not.
func (s *shell) withWarnings(sum symbolize.Summary) symbolize.Summary {
	s.mu.Lock()
	defer s.mu.Unlock()
	sum.Notes = slices.Clip(sum.Notes)
	for _, warning := range s.warnings {
		sum.Notes = append(sum.Notes, "Warning: "+strings.TrimSuffix(warning, ".")+".")
	}
	if s.moreWarnings > 0 {
		sum.Notes = append(sum.Notes, plural(s.moreWarnings, "more warning")+" went to standard error.")
	}
	return sum
}

// noteWarning needs s.mu.
func (s *shell) noteWarning(warning string) {
	switch {
	case slices.Contains(s.warnings, warning):
	case len(s.warnings) < maxWarningNotes:
		s.warnings = append(s.warnings, warning)
	default:
		s.moreWarnings++
	}
}

// warnOfSummary gives the notes as warnings, for output that has no room for them.
func warnOfSummary(s *shell, sum symbolize.Summary) {
	for _, note := range sum.AllNotes() {
		s.warn(errors.New(note))
	}
}
