// What ../arm32/shapes.c needs of a C library on 32-bit x86, and a "JIT" that
// copies the code at jit_start into anonymous memory.
#define KEEP __attribute__((noinline, used))

int system_call(int number, int, int, int, int, int);
void restore(void), restore_rt(void);
extern const char jit_start[], jit_end[];
extern volatile int sink;
int leaf(int);
void touch(volatile void *);

KEEP void handler(int signal) { sink = leaf(sink) - 1; }

// The callee pops the result's address.
struct pair { int a, b; };
KEEP struct pair make_pair(int x) { return (struct pair){leaf(x), x}; }

// gcc keeps the old stack pointer in ecx, and then on the stack.
KEEP int sig_realigned(int n, int x) {
	volatile char block[32] __attribute__((aligned(32))), varying[n];
	touch(block);
	touch(varying);
	return make_pair(x).a + x;
}

KEEP void catch_signals(void) {
	enum { RT_SIGACTION = 174, SIGUSR1 = 10, SIGUSR2 = 12, SIGINFO = 4, RESTORER = 0x04000000 };
	static struct { void (*handler)(int); int flags; void (*restorer)(void); int mask[2]; }
		plain = {handler, RESTORER, restore}, info = {handler, RESTORER | SIGINFO, restore_rt};
	system_call(RT_SIGACTION, SIGUSR1, (int)&plain, 0, 8, 0);
	system_call(RT_SIGACTION, SIGUSR2, (int)&info, 0, 8, 0);
	sink = sig_realigned(sink + 9, sink) & 1;
}

// One for each piece of JIT code, since an instruction is sampled only once.
#define CALLBACK(n) KEEP int from_jit##n(int x) { return leaf(x + n) + x; }
CALLBACK(0) CALLBACK(1) CALLBACK(2) CALLBACK(3)

KEEP void run_jit(void) {
	enum { MMAP2 = 192, ADDRESS = 0x20000000, RWX = 7, PRIVATE_FIXED_ANONYMOUS = 0x32 };
	static int (*const callbacks[])(int) = {from_jit0, from_jit1, from_jit2, from_jit3};
	volatile char locals[40], *code = (char *)system_call(MMAP2, ADDRESS, 4096, RWX, PRIVATE_FIXED_ANONYMOUS, -1);
	for (int i = 0; i < jit_end - jit_start; i++) code[i] = jit_start[i];
	for (int i = 0; i < 4; i++) locals[i] = ((int (*)(int, int (*)(int)))(code + 64 * i))(i, callbacks[i]);
}
