// Profiler is a small sampling profiler for Linux on x86-64, arm64 and ARM. It
// runs a command, unwinds and names the stacks of all its threads and children,
// JIT code included, and writes a profile for go tool pprof.
//
//	go run ./examples/profiler -o node.pprof -- node --perf-prof app.js
//	go tool pprof -top node.pprof
//
// It samples user code only, which needs no privileges. sampler.go and record.go
// are perf_event_open; profile.go is all that concerns symreplay.
package main
