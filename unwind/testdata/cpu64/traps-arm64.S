// Tables that mislead, which main runs through, and code for the stacks that tests make up.
#define FUNCTION(name) .text; .type name, %function; name:
#define BEGIN(name) FUNCTION(name) .cfi_startproc
#define SIZE(name) .size name, . - name
#define END(name) .cfi_endproc; SIZE(name)
#define SAVED .cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8

	.arch armv8-a+sve
	.globl _start, main
BEGIN(_start)
	.cfi_undefined x30
	bl main
	mov x8, #94
	mov x0, #0
	svc 0
END(_start)

// As in a synchronous table, the epilogue has no notes.
BEGIN(main)
	stp x29, x30, [sp, #-16]!
	SAVED
	mov x29, sp
	bl empty_table
	bl calls_pieces
	bl tail_call
	adr x0, leaf
	blr x0
after_pointer:
	ldp x29, x30, [sp], #16
	ret
END(main)

BEGIN(leaf)
	cbz x0, 1f
1:	ret
END(leaf)

BEGIN(empty_table)
	stp x19, x30, [sp, #-16]!
	bl leaf
	nop
	bl leaf
	ldp x19, x30, [sp], #16
	ret
END(empty_table)

// As clang calls what it has outlined from a leaf.
BEGIN(calls_pieces)
	mov x9, x30
	bl piece
	mov x30, x9
	str x30, [sp, #-16]!
	bl piece
	ldr x30, [sp], #16
	ret
END(calls_pieces)

BEGIN(piece)
	add x1, x1, #1
	ret
END(piece)

BEGIN(tail_call)
	stp x29, x30, [sp, #-16]!
	SAVED
	bl leaf
	ldp x29, x30, [sp], #16
	adr x2, leaf
	br x2
END(tail_call)

// One vector on the stack: the CFA is sp + 16 + 8 * VG.
BEGIN(vector_frame)
	.cfi_escape 0x2b, 0, 0 // DW_CFA_AARCH64_set_ra_state
	stp x29, x30, [sp, #-16]!
	SAVED
	mov x29, sp
	addvl sp, sp, #-1
	.cfi_escape 0x0f, 10, 0x8f, 16, 0x92, 46, 0, 0x38, 0x1e, 0x22, 0x96, 0x96
	bl leaf
after_vectors:
	addvl sp, sp, #1
	.cfi_def_cfa sp, 16
	ldp x29, x30, [sp], #16
	ret
END(vector_frame)

// As musl's __clone.
FUNCTION(clone)
	mov x8, #220
	svc 0
	cbz x0, 1f
	ret
1:	ldp x1, x0, [sp], #16
	blr x1
after_thread:
	mov x8, #93
	svc 0
SIZE(clone)

	.section .note.GNU-stack, "", %progbits
