// func call(addr, n uint64)
TEXT ·call(SB), 0, $8-16
	MOVQ addr+0(FP), CX
	MOVQ n+8(FP), AX
	CALL CX
	RET
