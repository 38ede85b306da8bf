// Package perfdata replays a recording of Linux's perf record as a stream of
// named samples.
//
//	r, err := perfdata.Open("perf.data")
//	...
//	defer r.Close()
//	for {
//		sample, err := r.Next(ctx) // io.EOF after the last
//		...
//	}
//
// It follows each process's mappings, forks and execs, finds its jitdump or perf
// map, unwinds the stack copies of --call-graph dwarf, and names every address
// as of the moment it was sampled. Recordings may be in file or pipe mode, of
// either byte order, compressed with -z or gzip, and cut short. It also reads the
// folders of --threads and --kcore, and what Android's simpleperf records.
package perfdata
