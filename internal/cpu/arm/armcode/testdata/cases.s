@ Each "want" states the rule at the next instruction, as ruletext.ARM prints
@ it, after the verdict if that is not "sure". "back" does so for the return
@ address of the call before it. There are no unwind tables and no symbols.
	.syntax unified
	.arch armv7-a
	.fpu neon
	.text

	.macro point kind, text
.Lpoint\@:
	.pushsection .wants, ""
	.word .Lpoint\@ + thumb
	.asciz "\kind\text"
	.popsection
	.endm
	.macro want text
	point i, "\text"
	.endm
	.macro back text
	point r, "\text"
	.endm

	.thumb
	.set thumb, 1
	.global _start
	.thumb_func
_start:	mov.w lr, #0
	bl callee
	back "outermost"
	udf #0

	.thumb_func
callee:	bx lr
	.thumb_func
abort:	b abort

@ A prologue and an epilogue, each in three steps.
	want "sp=sp pc=lr"
	push {r4, lr}
	want "r4=[sp] sp=sp+8 pc=[sp+4]"
	vpush {d8-d9}
	want "r4=[sp+16] sp=sp+24 pc=[sp+20]"
	sub sp, #8
	bl callee
	back "check r4=[sp+24] sp=sp+32 pc=[sp+28]"
	add sp, #8
	vpop {d8-d9}
	want "r4=[sp] sp=sp+8 pc=[sp+4]"
	pop {r4, pc}

@ Shrink-wrapping: frameless code before and behind the framed code.
	want "sp=sp pc=lr"
	cbz r0, 1f
	push {r4}
	want "r4=[sp] sp=sp+4 pc=lr"
	movs r4, #1
	pop {r4}
1:	want "sp=sp pc=lr"
	bx lr

@ Variable arguments lie above lr.
	push {r1-r3}
	want "sp=sp+12 pc=lr"
	push {lr}
	bl callee
	pop {lr}
	want "sp=sp+12 pc=lr"
	add sp, #12
	bx lr

@ alloca: the frame is found by r7, which moves before sp does.
	push {r7, lr}
	sub sp, #16
	add r7, sp, #0
	sub.w sp, sp, r0
	want "r7=[r7+16] sp=r7+24 pc=[r7+20]"
	adds r7, #16
	want "r7=[r7] sp=r7+8 pc=[r7+4]"
	mov sp, r7
	pop {r7, pc}

@ An alloca that is probed page by page: a path from the push misjudges sp.
	push {r7, lr}
	add r7, sp, #0
	cbz r0, 2f
1:	sub.w sp, sp, #4096
	subs r0, #1
	bne 1b
2:	want "r7=[r7] sp=r7+8 pc=[r7+4]"
	bl callee
	mov sp, r7
	pop {r7, pc}

@ A frame whose size is in a register.
	push {r4, lr}
	movw r3, #40000
	sub.w sp, sp, r3
	movw r3, #40000
	want "r4=[sp+40000] sp=sp+40008 pc=[sp+40004]"
	add sp, r3
	pop {r4, pc}

@ A conditional tail call in an IT block.
	push {r4, lr}
	cmp r0, #0
	itt ne
	want "r4=[sp] sp=sp+8 pc=[sp+4]"
	popne {r4, lr}
	want "if 1 sp=sp pc=lr | r4=[sp] sp=sp+8 pc=[sp+4]"
	bne.w callee
	pop {r4, pc}

@ A tail call through a register, with lr used to hold the target.
	push {r4, lr}
	ldr lr, [r0]
	want "r4=[sp] sp=sp+8 pc=[sp+4]"
	mov ip, lr
	pop {r4, lr}
	want "sp=sp pc=lr"
	bx ip

@ A table whose end only its guard gives: the default case comes first.
	push {r4, lr}
	cmp r0, #1
	bhi 1f
	want "r4=[sp] sp=sp+8 pc=[sp+4]"
	tbh [pc, r0, lsl #1]
2:	.short (3f - 2b) / 2, (3f - 2b) / 2
1:	movs r0, r1	@ as an entry, this leads into the next function
3:	pop {r4, pc}
	nop
	nop
	nop
	bx lr

@ A call that never returns, then a literal that reads as an epilogue.
	.balign 4
	push {r4, lr}
	want "guess r4=[sp] sp=sp+8 pc=[sp+4]"
	ldr r0, 1f
	bl abort
	back "guess r4=[sp] sp=sp+8 pc=[sp+4]"
1:	.word 0xbdf0bdf0

@ The same, followed by the next function.
	want "guess sp=sp pc=lr"
	push {r4-r6, lr}
	bl abort
	back "guess r4=[sp] r5=[sp+4] r6=[sp+8] sp=sp+16 pc=[sp+12]"
	push {r4, lr}
	pop {r4, pc}

@ A pool that reads as room for arguments, before a function that never returns.
	.balign 4
	ldr r0, 1f
	bx lr
1:	.word 0xb40f0005
	push {r4, lr}
	bl abort
	back "guess r4=[sp] sp=sp+8 pc=[sp+4]"
	udf #0

@ The same with a constant that nothing loads.
	.balign 4
	.word 0x0005b403
	push {r4, lr}
	blx r3
	back "check r4=[sp] sp=sp+8 pc=[sp+4]"
	pop {r4, pc}

@ True room for arguments, behind a pool that hides where instructions start.
	.balign 4
	ldr r0, 1f
	bx lr
1:	.word 0xfffc7350
	sub sp, #8
	push.w {r8, lr}
	bl abort
	back "guess r8=[sp] sp=sp+16 pc=[sp+4]"
	udf #0

@ A call that never returns, then an unused literal that frees stack.
	push {r4, lr}
	cbz r0, 2f
1:	pop {r4, pc}
2:	bl abort
	back "guess r4=[sp] sp=sp+8 pc=[sp+4]"
	.short 0xb010
	b 1b

@ A switch's table that ends in what reads as a push.
	push {r4-r6, lr}
	cmp r0, #1
	bhi 2f
	tbb [pc, r0]
	.byte 1, 0xb5
2:	bl abort
	back "guess r4=[sp] r5=[sp+4] r6=[sp+8] sp=sp+16 pc=[sp+12]"
	udf #0

@ Landing pads: one that goes on in its function, and one that does not.
	push {r4, lr}
	sub sp, #8
	bl callee
1:	add sp, #8
	pop {r4, pc}
	bl callee
	back "check r4=[sp+8] sp=sp+16 pc=[sp+12]"
	b 1b
	bl abort
	back "if called directly r4=[sp+8] sp=sp+16 pc=[sp+12]"
	udf #0

@ An entry of libgcc's unwinder.
	mov ip, sp
	push {lr}
	push {ip, lr}
	push {r0-r12}
	bl callee
	back "if sp is at 52 sp=sp+64 pc=[sp+56]"
	ldr lr, [sp, #56]
	add sp, #64
	bx lr

@ A computed goto, and a label that only it leads to.
	push {r4, lr}
	ldr r3, [r0]
	orr r3, #1
	want "guess r4=[sp] sp=sp+8 pc=[sp+4]"
	bx r3
	want "guess r4=[sp] sp=sp+8 pc=[sp+4]"
	ldr r3, [r4]
	mov pc, r3

@ Thumb-1 returns through a low register.
	push {r4, lr}
	bl callee
	want "r4=[sp] sp=sp+8 pc=[sp+4]"
	pop {r4}
	pop {r3}
	want "sp=sp pc=r3"
	bx r3

@ The child of clone.
	udf #0
	blx r3
	back "outermost"
	movs r7, #1
	svc 0

@ A PLT entry with its Thumb entrance, and the first entry, for lazy binding.
	.balign 4
	want "sp=sp pc=lr"
	bx pc
	nop
	.arm
	.set thumb, 0
	add ip, pc, #0x10000
	want "sp=sp pc=lr"
	ldr pc, [ip, #16]!

	want "sp=sp pc=lr"
	push {lr}
	want "sp=sp+4 pc=[sp]"
	ldr lr, 1f
	add lr, pc, lr
	want "sp=sp+4 pc=[sp]"
	ldr pc, [lr, #8]!
1:	.word 0x10000

@ Veneers.
	want "sp=sp pc=lr"
	ldr pc, [pc, #-4]
	.word callee
	movw ip, #:lower16:callee
	want "sp=sp pc=lr"
	movt ip, #:upper16:callee
	bx ip

@ A table of branches.
	push {r4, lr}
	cmp r0, #1
	want "r4=[sp] sp=sp+8 pc=[sp+4]"
	add pc, pc, r0, lsl #2
	udf #0
	b 1f
	b 1f
1:	pop {r4, pc}

@ An APCS frame.
	mov ip, sp
	push {fp, ip, lr, pc}
	sub fp, ip, #4
	want "r11=[r11-12] sp=[r11-8] pc=[r11-4]"
	ldmdb fp, {fp, sp, pc}

@ Go saves lr at the bottom of the frame.
	str lr, [sp, #-24]!
	want "sp=sp+24 pc=[sp]"
	ldr pc, [sp], #24

@ longjmp does not return to a caller.
	udf #0
	want "unknown"
	ldm r0, {r4-r11, ip, lr}
	mov sp, ip
	bx lr
