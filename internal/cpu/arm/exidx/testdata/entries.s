@ One function, 16 bytes long, for each form of entry. Only the tables matter.
	.syntax unified
	.arch armv7-a
	.fpu vfpv3
	.text
	.global _start, __aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1, __aeabi_unwind_cpp_pr2
	.macro body
	.space 16
	.endm

_start:
__aeabi_unwind_cpp_pr0:
__aeabi_unwind_cpp_pr1:
__aeabi_unwind_cpp_pr2:
personality:
	.fnstart		@ 0x1000: inline
	.save {r4, lr}
	body
	.fnend

	.fnstart		@ 0x1010: the same, which the linker merges
	.save {r4, lr}
	body
	.fnend

	.fnstart		@ 0x1020
	.cantunwind
	body
	.fnend

	.fnstart		@ 0x1030: model 0 in .ARM.extab
	.personalityindex 0
	.save {r4, lr}
	.pad #8
	body
	.handlerdata
	.word 0
	.fnend

	.fnstart		@ 0x1040: model 1
	.save {r4, r7, lr}
	.vsave {d8}
	.pad #4096
	body
	.fnend

	.fnstart		@ 0x1050: model 2
	.personalityindex 2
	.save {r7, lr}
	.setfp r7, sp
	body
	.fnend

	.fnstart		@ 0x1060: generic
	.personality personality
	.save {r4, r6, lr}
	.vsave {d8}
	.pad #12
	body
	.handlerdata
	.word 0
	.fnend
