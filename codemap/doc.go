// Package codemap records one JIT heap over time, and answers which code was at
// an address at a given moment.
//
// Feed a [Map] the runtime's events, and ask it in any order, also while
// events still arrive:
//
//	var m codemap.Map[string]
//	m.Load(100, 0x1000, 64, "f")
//	m.Move(200, 0x1000, 0x2000)
//	code, ok := m.Lookup(0x1008, 150) // f, before it moved
//
// Code lives at an address during [Born, Died). Runtimes seldom announce that
// code was freed, so new code ends all of the code that it overlaps, whole.
// Events with equal times take effect in the order of arrival.
//
// An event that is older than one before it is fitted into the past: it ends
// what it overlaps at its own time, and lasts until later code overlaps it.
// Events that were already applied are not applied again, so give a move after
// the load that it carries.
package codemap
