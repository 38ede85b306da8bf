// Code for runtime.c to copy: one function for each layout of frame record, 64
// bytes apart. Each calls its second argument.
	.syntax unified
	.section .rodata
	.global jit_start, jit_end, jit_entries

	.balign 64
	.arm
jit_start:
.Laapcs:		// clang's ARM code, and V8's
	push {fp, lr}
	mov fp, sp
	sub sp, #16
	blx r1
	mov sp, fp
	pop {fp, lr}
	bx lr

	.balign 64, 0
.Lgcc:
	push {r4, r5, fp, lr}
	add fp, sp, #12
	sub sp, #8
	blx r1
	sub sp, fp, #12
	pop {r4, r5, fp, pc}

	.balign 64, 0
.Lapcs:
	mov ip, sp
	push {fp, ip, lr, pc}
	sub fp, ip, #4
	sub sp, #8
	blx r1
	sub sp, fp, #12
	ldm sp, {fp, sp, pc}

	.balign 64, 0
	.thumb
.Lthumb:		// clang's Thumb code
	push {r4, r6, r7, lr}
	add r7, sp, #8
	sub sp, #8
	blx r1
	add sp, #8
	pop {r4, r6, r7, pc}

	.balign 64, 0
jit_end:
jit_entries:
	.word 0, 64, 128, 192 + 1

	.section .note.GNU-stack, "", %progbits
