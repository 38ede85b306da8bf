// Package exidx reads 32-bit ARM's exception tables, .ARM.exidx and .ARM.extab,
// as the Exception Handling ABI for the Arm Architecture (EHABI) defines them.
//
// An entry describes the complete frame, so it is exact at calls and wrong in
// prologues and epilogues. It is no function bound either: linkers merge equal
// neighbours. Package armcode makes up for both.
package exidx
