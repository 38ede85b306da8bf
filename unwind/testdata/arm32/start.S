// Hand-written code. None of it has an unwind table.
	.syntax unified
	.text

	.macro function name
	.global \name
	.type \name, %function
\name:
	.fnstart
	.cantunwind
	.endm

	.macro end name
	.fnend
	.size \name, . - \name
	.endm

	.arm
function _start
	mov fp, #0
	mov lr, #0
	bl main
	mov r7, #1
	svc 0
end _start

function system_call
	mov ip, sp
	push {r4, r5, r7}
	mov r7, r0
	mov r0, r1
	mov r1, r2
	mov r2, r3
	ldm ip, {r3, r4}
	mov r5, #0
	svc 0
	pop {r4, r5, r7}
	bx lr
end system_call

function restore
	mov r7, #119
	svc 0
end restore

// Conditional epilogues, where the flags say how much of the frame is left.
function by_hand
	push {r4, lr}
	sub sp, #8
	mov r4, r0
	bl leaf
	cmp r4, #0
	addeq sp, #8
	popeq {r4, lr}
	beq by_hand_thumb	// through a veneer
	mov r0, r4
	bl by_hand_thumb
	add sp, #8
	pop {r4, pc}
end by_hand

	.thumb
function by_hand_thumb
	push {r4, lr}
	sub sp, #16
	cmp r0, #0
	ittt eq
	addeq sp, #16
	popeq {r4, lr}
	beq leaf
	add sp, #16
	pop {r4, pc}
end by_hand_thumb

function restore_rt
	mov.w r7, #173
	svc 0
end restore_rt

	.section .note.GNU-stack, "", %progbits
