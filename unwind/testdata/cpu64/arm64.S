// Hand-written code. None of it has CFI.
	.text

	.macro function name
	.global \name
	.type \name, %function
\name:
	.endm

	.macro end name
	.size \name, . - \name
	.endm

function _start
	mov x29, #0
	mov x30, #0
	bl main
	mov x8, #93
	svc 0
	brk 0
end _start

function system_call
	mov x8, x5
	mov x5, #0
	svc 0
	ret
end system_call

function restore_rt
	mov x8, #139
	svc 0
end restore_rt

// No frame record, and a tail call through a veneer.
function by_hand
	sub sp, sp, #48
	stp x19, x30, [sp, #32]
	mov w19, w0
	bl leaf
	cbz w19, 1f
	ldp x19, x30, [sp, #32]
	add sp, sp, #48
	ret
1:	ldp x19, x30, [sp, #32]
	add sp, sp, #48
	b veneer
end by_hand

veneer:
	adrp x16, leaf
	add x16, x16, :lo12:leaf
	br x16

// Four functions of (x, callback), 64 bytes apart.
	.section .rodata
	.balign 64
	.global jit_start, jit_end
jit_start:
	// The frame record at the bottom of the frame, as GCC has it.
	stp x29, x30, [sp, #-48]!
	mov x29, sp
	str x19, [sp, #16]
	blr x1
	ldr x19, [sp, #16]
	ldp x29, x30, [sp], #48
	ret

	// At the top, as V8 has it.
	.balign 64, 0
	stp x29, x30, [sp, #-16]!
	mov x29, sp
	stp x0, x1, [sp, #-16]!
	blr x1
	mov sp, x29
	ldp x29, x30, [sp], #16
	ret

	// None.
	.balign 64, 0
	str x30, [sp, #-16]!
	blr x1
	ldr x30, [sp], #16
	ret

	// A leaf without a frame.
	.balign 64, 0
	mov w0, #3
1:	subs w0, w0, #1
	b.ne 1b
	ret
	.balign 64, 0
jit_end:

	.section .note.GNU-stack, "", %progbits
