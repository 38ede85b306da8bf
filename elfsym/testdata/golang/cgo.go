package main

// int twice(int n) { return 2 * n; }
import "C"

func init() { keep = append(keep, C.twice(1)) }
