// Package armcode works out, from the instructions, how much of a frame exists
// at any point of 32-bit ARM or Thumb-2 code.
//
// There is one method and no list of prologue patterns. The code is run on
// symbols: each register starts as itself, and a path tracks sums with constants
// and words on the stack, taking both ways at every branch. A path ends where
// the frame is known:
//
//   - at a return or a tail call, where it is gone;
//   - at a call, where an exception may pass and so the unwind table is exact.
//
// The rule of that place, restated in the registers of the path's start, is the
// answer. It needs no function bounds, and never meets data among the
// instructions, as it goes only where the processor could.
//
// Where no path ahead ends so, the same machine runs from an earlier place whose
// rule is known up to the point in question. And where there is no table, paths
// go on through calls. A call may never return, so such an answer is sure only if
// the paths to the point and from it agree, and else a guess that the walk checks.
//
// Addresses carry the Thumb bit throughout, as return addresses do. Section
// numbers are those of the ARMv7-A Architecture Reference Manual (ARM ARM).
package armcode
