// Every shape of symbol. There are no instructions, so it assembles for any
// machine. Each piece is 32 bytes unless it says otherwise.
#define CODE(n) .fill n, 1, 0x11
#define FUNC(f) .globl f; .type f, %function; f:
#define SIZED(f) FUNC(f) CODE(32); .size f, 32

	.text
	.balign 32
	SIZED(first)				// +0
	CODE(32)				// +32: no symbol
	.type local_one, %function		// +64
local_one:
	CODE(32)
	.size local_one, 32

	FUNC(no_size) CODE(32)			// +96
no_type:	CODE(32)			// +128

	FUNC(outer) CODE(8)			// +160
label:	CODE(8)
	FUNC(inner) CODE(8)
	.size inner, 8
	CODE(8)
	.size outer, 32

	.weak read				// +192
	.type read, %function
	.type __GI_read, %function
read: __GI_read: read_label:
	SIZED(__read)
	.size read, 32
	.size __GI_read, 32

	.globl table				// +224
	.type table, %object
table:	CODE(32)
	.size table, 32

	.globl pick				// +256
	.type pick, %gnu_indirect_function
	.type pick_resolver, %function
pick: pick_resolver:
	CODE(32)
	.size pick, 32
	.size pick_resolver, 32

	SIZED(_ZN3geo4areaEi)			// +288
	SIZED(Main_zdwa_info)			// +320
	SIZED(Queue_push_info)			// +352: C, as nothing else here is GHC's

	FUNC(framed)				// +384
	.cfi_startproc
	CODE(16)
	.cfi_endproc
	CODE(16)

	SIZED(old_free)				// +416
	.symver old_free, afree@V1, remove
	.globl free_it
	.type free_it, %function
	.set free_it, .-32
	.size free_it, 32

	FUNC(last) CODE(32)			// +448
	.globl end_marker
end_marker:

	.section more, "ax"
	CODE(32)				// +480

	.data
	.globl variable
	.type variable, %object
variable:
	.long 0
	.size variable, 4
