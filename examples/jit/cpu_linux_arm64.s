#include "textflag.h"

// func call(addr, n uint64)
TEXT ·call(SB), 0, $8-16
	MOVD addr+0(FP), R1
	MOVD n+8(FP), R0
	CALL (R1)
	RET

// func flushCode(addr, size uint64)
TEXT ·flushCode(SB), NOSPLIT, $0-16
	MOVD addr+0(FP), R0
	MOVD size+8(FP), R1

next:
	WORD $0xd50b7b20 // dc cvau, x0
	DSB  $11
	WORD $0xd50b7520 // ic ivau, x0
	ADD  $4, R0
	SUBS $4, R1
	BGT  next
	DSB  $11
	ISB  $15
	RET
