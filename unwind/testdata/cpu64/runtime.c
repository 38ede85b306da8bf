// What ../arm32/shapes.c needs of a C library on x86-64 and arm64, and a "JIT"
// that copies the code at jit_start into anonymous memory.
#define KEEP __attribute__((noinline, used))

#ifdef __x86_64__
enum { RT_SIGACTION = 13, MMAP = 9 };
#else
enum { RT_SIGACTION = 134, MMAP = 222 };
#endif

long system_call(long, long, long, long, long, long number);
void restore_rt(void);
extern const char jit_start[], jit_end[];
extern volatile int sink;
int leaf(int);

KEEP void handler(int signal) { sink = leaf(sink) - 1; }

KEEP void catch_signals(void) {
	enum { SIGUSR1 = 10, SIGUSR2 = 12, SIGINFO = 4, RESTORER = 0x04000000 };
	static struct { void (*handler)(int); long flags; void (*restorer)(void); long mask; }
		action = {handler, RESTORER | SIGINFO, restore_rt};
	system_call(SIGUSR1, (long)&action, 0, 8, 0, RT_SIGACTION);
	system_call(SIGUSR2, (long)&action, 0, 8, 0, RT_SIGACTION);
}

// One for each piece of JIT code, since an instruction is sampled only once.
#define CALLBACK(n) KEEP int from_jit##n(int x) { return leaf(x + n) + x; }
CALLBACK(0) CALLBACK(1) CALLBACK(2) CALLBACK(3)

KEEP void run_jit(void) {
	enum { ADDRESS = 0x20000000, RWX = 7, PRIVATE_FIXED_ANONYMOUS = 0x32 };
	static int (*const callbacks[])(int) = {from_jit0, from_jit1, from_jit2, from_jit3};
	volatile char locals[40], *code = (char *)system_call(ADDRESS, 4096, RWX, PRIVATE_FIXED_ANONYMOUS, -1, MMAP);
	for (int i = 0; i < jit_end - jit_start; i++) code[i] = jit_start[i];
	for (int i = 0; i < 4; i++) locals[i] = ((int (*)(int, int (*)(int)))(code + 64 * i))(i, callbacks[i]);
}
