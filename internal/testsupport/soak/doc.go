// Package soak puts symbolize.Files under a backend's load, and measures what
// sizing one needs. It has only tests, which are apart from all others because
// they judge the whole process: its memory, descriptors and mappings.
//
//	go test ./internal/testsupport/soak -v -full        # a minute, 2.7 GB of temporary files; needs gcc
//	go test ./internal/testsupport/soak -run - -bench . # see BenchmarkSizing for -binaries
package soak
