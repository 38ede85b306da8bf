// Hand-written code. Only by_hand_realigned has CFI.
	.text

	.macro function name
	.global \name
	.type \name, @function
\name:
	.endm

	.macro end name
	.size \name, . - \name
	.endm

function _start
	xor %ebp, %ebp
	call main
	mov $60, %eax
	syscall
	hlt
end _start

function system_call
	mov %r9, %rax
	mov %rcx, %r10
	xor %r9d, %r9d
	syscall
	ret
end system_call

function restore_rt
	mov $15, %rax
	syscall
end restore_rt

// rbp is a scratch register here.
function by_hand
	push %rbx
	push %rbp
	sub $24, %rsp
	mov %edi, %ebp
	call leaf
	test %ebp, %ebp
	jz 1f
	call by_hand_realigned
	add $24, %rsp
	pop %rbp
	pop %rbx
	ret
1:	add $24, %rsp
	pop %rbp
	pop %rbx
	jmp leaf
end by_hand

// As in OpenSSL: the old stack pointer is in a register, then on the stack.
function by_hand_realigned
	.cfi_startproc
	mov %rsp, %rax
	.cfi_def_cfa_register %rax
	sub $64, %rsp
	and $-64, %rsp
	mov %rax, 8(%rsp)
	.cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8 // CFA = *(rsp + 8) + 8
	call leaf
	mov 8(%rsp), %rsp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
end by_hand_realigned

// Four functions of (x, callback), 64 bytes apart.
	.section .rodata
	.balign 64
	.global jit_start, jit_end
jit_start:
	// A frame pointer.
	push %rbp
	mov %rsp, %rbp
	push %rbx
	sub $24, %rsp
	call *%rsi
	add $24, %rsp
	pop %rbx
	pop %rbp
	ret

	// As V8 leaves a function: it pops the return address to drop the arguments.
	.balign 64, 0xcc
	push %rbp
	mov %rsp, %rbp
	push %rdi
	push %rsi
	call *%rsi
	xor %ecx, %ecx
	mov %rbp, %rsp
	pop %rbp
	pop %r10
	lea (%rsp,%rcx,8), %rsp
	push %r10
	ret

	// No frame pointer, as in CPython's trampolines.
	.balign 64, 0xcc
	sub $8, %rsp
	call *%rsi
	add $8, %rsp
	ret

	// A leaf without a frame.
	.balign 64, 0xcc
	mov $3, %eax
1:	dec %eax
	jnz 1b
	ret
	.balign 64, 0xcc
jit_end:

	.section .note.GNU-stack, "", @progbits
