// Tables that mislead, which main runs through, and code for the stacks that tests make up.
#define FUNCTION(name) .text; .type name, @function; name:
#define BEGIN(name) FUNCTION(name) .cfi_startproc
#define SIZE(name) .size name, . - name
#define END(name) .cfi_endproc; SIZE(name)

	.globl _start, main
BEGIN(_start)
	.cfi_undefined rip
	call main
	mov $231, %eax
	xor %edi, %edi
	syscall
END(_start)

BEGIN(main)
	push %rax
	.cfi_adjust_cfa_offset 8
	call litter
	call empty_table
	call litter
	call stale_table
	call unnoted_push
	lea leaf(%rip), %rax
	call *%rax
after_pointer:
	pop %rax
	.cfi_adjust_cfa_offset -8
	ret
END(main)

BEGIN(leaf)
	nop
	ret
END(leaf)

// Leaves return addresses below the stack pointer.
BEGIN(litter)
	push %rax
	.cfi_adjust_cfa_offset 8
	call leaf
	pop %rax
	.cfi_adjust_cfa_offset -8
	ret
END(litter)

BEGIN(empty_table)
	push %rbx
	sub $16, %rsp
	call leaf
	add $16, %rsp
	pop %rbx
	ret
END(empty_table)

// The frame has grown since the notes were written.
BEGIN(stale_table)
	sub $24, %rsp
	.cfi_adjust_cfa_offset 8
	call leaf
	add $24, %rsp
	.cfi_adjust_cfa_offset -8
	ret
END(stale_table)

// As gcc loads a constant at -Oz.
BEGIN(unnoted_push)
	push $2
	mov %eax, %ecx
	pop %rsi
	jmp leaf
END(unnoted_push)

// As glibc's __start_context, which does not say that it has no caller.
BEGIN(fiber_exit)
	mov %rbx, %rsp
	call leaf
	hlt
END(fiber_exit)

BEGIN(on_stack)
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register rbp
	mov %rsi, %rsp
	call *%rdi
after_switch:
	leave
	.cfi_def_cfa rsp, 8
	ret
END(on_stack)

// As musl's __clone.
FUNCTION(clone)
	mov $56, %eax
	syscall
	test %eax, %eax
	jnz 1f
	xor %ebp, %ebp
	pop %rdi
	call *%r9
after_thread:
	mov %eax, %edi
	xor %eax, %eax
	mov $60, %al
	syscall
	hlt
1:	ret
SIZE(clone)

	.section .note.GNU-stack, "", @progbits
