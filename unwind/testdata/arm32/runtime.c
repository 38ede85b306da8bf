// What shapes.c needs of a C library, and a "JIT" that copies jit.S's code into
// anonymous memory.
#define KEEP __attribute__((noinline, used))

int system_call(int number, int, int, int, int, int);
void restore(void), restore_rt(void);
extern const char jit_start[], jit_end[];
extern const int jit_entries[];
extern volatile int sink;
int leaf(int);

// The tables refer to these. Nothing throws.
void __aeabi_unwind_cpp_pr0(void) {}
void __aeabi_unwind_cpp_pr1(void) {}

KEEP void handler(int signal) { sink = leaf(sink) - 1; }

KEEP void catch_signals(void) {
	enum { RT_SIGACTION = 174, SIGUSR1 = 10, SIGUSR2 = 12, SIGINFO = 4, RESTORER = 0x04000000 };
	static struct { void (*handler)(int); int flags; void (*restorer)(void); int mask[2]; }
		plain = {handler, RESTORER, restore}, info = {handler, RESTORER | SIGINFO, restore_rt};
	system_call(RT_SIGACTION, SIGUSR1, (int)&plain, 0, 8, 0);
	system_call(RT_SIGACTION, SIGUSR2, (int)&info, 0, 8, 0);
}

// One for each piece of JIT code, since an instruction is sampled only once.
#define CALLBACK(n) KEEP int from_jit##n(int x) { return leaf(x + n) + x; }
CALLBACK(0) CALLBACK(1) CALLBACK(2) CALLBACK(3)

KEEP void run_jit(void) {
	enum { MMAP2 = 192, ADDRESS = 0x20000000, RWX = 7, PRIVATE_FIXED_ANONYMOUS = 0x32 };
	static int (*const callbacks[])(int) = {from_jit0, from_jit1, from_jit2, from_jit3};
	volatile char *code = (char *)system_call(MMAP2, ADDRESS, 4096, RWX, PRIVATE_FIXED_ANONYMOUS, -1);
	for (int i = 0; i < jit_end - jit_start; i++) code[i] = jit_start[i];
	for (int i = 0; i < 4; i++) sink += ((int (*)(int, int (*)(int)))(code + jit_entries[i]))(i, callbacks[i]);
}
