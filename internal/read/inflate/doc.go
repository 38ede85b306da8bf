// Package inflate decodes a zlib stream (RFC 1950 and 1951) from one slice into
// another, and can stop and resume anywhere.
//
// Inflating is most of the cost of a first lookup in a distribution's debug
// file. Readers built on io.Reader fetch their input a byte at a time and copy
// their output through a window; this decoder does neither. BenchmarkInflate
// compares it with them, and package dwarf's BenchmarkInflaters does so on whole
// lookups.
package inflate
