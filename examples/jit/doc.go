// Jit is a tiny just-in-time compiler that tells profilers about its code. In
// each round it compiles a counting loop at the bottom of its heap, runs it,
// moves it up as a compacting collector would, and runs it again. So one address
// has a new name every round, which only a jitdump can tell apart:
//
//	go build ./examples/jit
//	perf record -e cpu-clock -k mono ./jit
//	symreplay report perf.data
//
// It prints a line for each run: when it began and ended, the address and the
// function. It runs on Linux, on x86-64 and arm64.
package main
