	.syntax unified
	.text
	.thumb
	.globl first
	.type first, %function
first:	ldr r0, 1f
	bx lr
1:	.word 1234
	.size first, .-first

	.type no_size, %function	@ +8, with $d and $t inside
no_size:
	ldr r0, 1f
	b 2f
1:	.word 1234
2:	adds r0, #1
	bx lr

	.arm
	.type in_arm, %function		@ +20
in_arm:	bx lr
	.size in_arm, .-in_arm
