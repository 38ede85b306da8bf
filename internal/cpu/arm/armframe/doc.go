// Package armframe holds the plain rule for leaving one frame of 32-bit ARM
// code. Exception tables, call frame information and the reading of
// instructions all produce this one form, so that it can be compared, composed
// and cached whatever its source.
package armframe
