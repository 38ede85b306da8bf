// Package pprof reads and writes the profiles of "go tool pprof", and writes the
// folded stacks that flame graph viewers read.
//
//   - [Symbolize] fills in the names of a profile and keeps all else.
//   - [Open] reads a profile as a [symbolize.Recording].
//   - [Profile] gathers samples, from a recording or a profiler, and writes them.
//
// Neither format has a field for a doubt or a miss, so both go in the function's
// name, where every viewer shows them:
//
//	parse [size-inferred]     a name with its flags
//	[no-file in libssl.so.3]  no name: the reason and the module
//
// Reading turns these back into [symbolize.Flags] and a [symbolize.Reason].
// The flag caller-inferred is no doubt about a name, and is a sample's label instead.
package pprof
