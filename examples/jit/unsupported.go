//go:build !linux || !(amd64 || arm64)

package main

import "log"

func main() { log.Fatal("this example generates code for Linux on x86-64 and arm64 only") }
