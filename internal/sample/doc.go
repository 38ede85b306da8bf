// Package sample holds what a reader of recordings hands out: a [Sample] with its stack of
// [Location], and a [Summary]. A [Site] is the small form in which goroutines pass
// named addresses to each other, and a [Stack] reads them without expanding them all.
//
//	err := namer.Name(ctx, p, t, sites)
//	s.SetStack(sites)
package sample
