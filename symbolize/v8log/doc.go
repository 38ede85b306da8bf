// Package v8log reads the log that "node --prof" writes, from node 8 on, and
// accounts for every tick in it.
//
// [Open] gives a [Reader], which is both a [symbolize.Recording] of the ticks and
// a [symbolize.Resolver] over the process's addresses at any time in the log.
//
// V8 never says that code died, and some code it never announces. So the log is
// read to its end before any tick is named, and later lines correct what earlier
// ones seem to say. Whatever rests on such inference carries a flag.
package v8log
