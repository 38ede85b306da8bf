	.text
	.globl first
	.type Queue_push_info, @object
first:	.fill 16, 1, 0x11
Queue_push_info:
	.fill 16, 1, 0x11
stg_newArrayzh:
	.fill 16, 1, 0x11
getPageSize:
	.fill 16, 1, 0x11
