// Hand-written code. None of it has CFI.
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
	mov $1, %eax
	int $0x80
	hlt
end _start

function system_call
	push %ebx
	push %esi
	push %edi
	push %ebp
	mov 20(%esp), %eax
	mov 24(%esp), %ebx
	mov 28(%esp), %ecx
	mov 32(%esp), %edx
	mov 36(%esp), %esi
	mov 40(%esp), %edi
	xor %ebp, %ebp
	int $0x80
	pop %ebp
	pop %edi
	pop %esi
	pop %ebx
	ret
end system_call

	nop
function restore
	pop %eax
	mov $119, %eax
	int $0x80
end restore

	nop
function restore_rt
	mov $173, %eax
	int $0x80
end restore_rt

// ebp is a scratch register here.
function by_hand
	push %ebp
	sub $4, %esp
	mov 12(%esp), %ebp
	push %ebp
	call leaf
	add $8, %esp
	test %ebp, %ebp
	pop %ebp
	jz leaf
	ret
end by_hand

// Four functions of (x, callback), 64 bytes apart.
	.section .rodata
	.balign 64
	.global jit_start, jit_end
jit_start:
	// A frame pointer.
	push %ebp
	mov %esp, %ebp
	push %ebx
	push 8(%ebp)
	call *12(%ebp)
	add $4, %esp
	pop %ebx
	pop %ebp
	ret

	// The same, left by leave.
	.balign 64, 0xcc
	push %ebp
	mov %esp, %ebp
	sub $20, %esp
	push 8(%ebp)
	call *12(%ebp)
	leave
	ret

	// No frame pointer.
	.balign 64, 0xcc
	sub $8, %esp
	push 12(%esp)
	call *20(%esp)
	add $12, %esp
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
