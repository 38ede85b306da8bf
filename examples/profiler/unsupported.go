//go:build !linux

package main

import "log"

func main() { log.Fatal("the profiler needs Linux's perf_event_open") }
