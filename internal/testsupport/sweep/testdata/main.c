// The sweep's program: shapes.c, throws.cc, and here what needs a C library. Each
// instruction is sampled once, so loops are short.
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline, used))
#define NEVER __attribute__((noinline, used, noreturn))

extern volatile int sink;
extern volatile double real;
extern int (*volatile pointer)(int);
int leaf(int), shapes(void), throws(void);
void touch(volatile void *);

KEEP void handler(int signal) { sink = leaf(sink) - 1; }
KEEP int by_hand(int x) { return x; }

#ifdef __aarch64__
// qemu has no vDSO, which is where the kernel keeps this.
void restore_rt(void);
__asm__(".text\n nop\n .globl restore_rt\n .type restore_rt, %function\n restore_rt: mov x8, #139\n svc 0\n .size restore_rt, 8");
#endif

KEEP void catch_signals(void) {
	static struct sigaction action;
	action.sa_handler = handler;
#ifdef __aarch64__
	action.sa_flags = 0x04000000; // SA_RESTORER
	action.sa_restorer = restore_rt;
#endif
	sigaction(SIGUSR1, &action, 0);
	action.sa_flags |= SA_SIGINFO;
	sigaction(SIGUSR2, &action, 0);
}

// Functions that never return, each before a neighbour with another frame.
static jmp_buf *back;
NEVER void leave(int why) { _longjmp(*back, why); }
KEEP int after_leave(int x) { return sink + x; }
NEVER void complain(int why, int a, int b) {
	volatile char text[40];
	touch(text);
	leave(leaf(a) + leaf(b) > 0 ? why : 1);
}
KEEP int after_complain(int x) {
	volatile int local[10];
	touch(local);
	return leaf(x) + local[0];
}
KEEP void refuse(int x) { complain(1, x, x + 1); }
KEEP int after_refuse(int x) { return pointer(x + 1); }
KEEP int validate(int x, int y) {
	if (x < 0) complain(2, x, y);
	int z = leaf(y);
	if (x == 1) leave(3);
	if (x == 2) refuse(z);
	if (x > 100) abort();
	if (x > 50) __builtin_trap();
	return z + x + y;
}
void (*volatile fatal)(int) = leave;
KEEP void refuse_indirectly(int x) {
	volatile int local[4];
	touch(local);
	fatal(x);
	__builtin_unreachable();
}
KEEP int after_indirectly(int x) { return x * sink; }
KEEP void serve(int x) {
	for (int y = leaf(x);; x++) y += validate(x, y);
}
KEEP int after_serve(int x) { return leaf(x) * x; }
KEEP int attempt(int x) {
	jmp_buf here;
	back = &here;
	if (_setjmp(here)) return -1;
	if (x == 3) refuse_indirectly(x);
	if (x == 4) serve(0);
	return validate(x, 1);
}

// Left only through a jump table, whose index is not checked.
KEEP int machine(const volatile unsigned char *op, int a, int b) {
	volatile int stack[8];
	for (int top = 0;;) {
		switch (*op++) {
		case 0: stack[top++] = a; break;
		case 1: a += leaf(b); break;
		case 2: b = pointer(a) ^ b; break;
		case 3: a = stack[--top] * b; break;
		case 4: touch(stack); break;
		case 5: real = real * a + 0.7251; break;
		case 6: a = a / (b | 1) + 0x12345678; break;
		case 7: if (a == 77777) complain(1, a, b); break;
		case 8: return a + b;
		default: __builtin_unreachable();
		}
	}
}

// A jump table before any frame; some cases make one, and some call in their tail.
KEEP int dispatch(int op, int x) {
	switch (op) {
	case 0: return x + 1;
	case 1: return leaf(x);
	case 2: return leaf(x) + x;
	case 3: return pointer(x);
	case 4: return after_complain(x) + after_serve(x);
	case 5: sink = x; return 0;
	case 6: return after_leave(x) - after_refuse(x) + after_indirectly(x);
	}
	return -1;
}

// A tail call through a table, which looks like a switch.
static int (*const operations[])(int) = {leaf, after_leave, after_serve, after_refuse};
KEEP int operate(unsigned op, int x) { return op < 4 ? operations[op](leaf(x)) : 0; }

// Realigned and of variable size at once, with arguments on the stack.
KEEP int sig_realigned(int n, int b, int c, int d, int e, int f, int g, int h, int i) {
	volatile char block[32] __attribute__((aligned(64))), varying[n];
	touch(block);
	touch(varying);
	return block[0] + varying[0] + h + i;
}

KEEP int growing(int n) {
	int sum = 0;
	for (int i = 1; i < n; i++) {
		volatile int varying[i + sink % 2];
		touch(varying);
		sum += leaf(i);
	}
	return sum;
}

// On 32-bit x86 the callee pops the result's address, or all its arguments.
struct triple { long a, b, c; };
KEEP struct triple make_triple(int x) { return (struct triple){leaf(x), x, sink}; }
#ifdef __i386__
__attribute__((stdcall))
#endif
KEEP int pops(int a, int b, int c) { return leaf(a) + b * c; }
KEEP int many(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j) { return leaf(a + j) + i + h; }
KEEP int pushes(int x) {
	struct triple t = make_triple(x);
	return pops(t.a, 2, t.c) + many(1, 2, 3, 4, 5, 6, 7, x, 9, 10) + many(x, 0, 0, 0, 0, 0, 0, 0, -1, 2);
}

// gcc moves the unlikely part to a function of its own.
__attribute__((cold)) KEEP void rarely(int x) { sink = x; }
KEEP int split(int x, int y) {
	int z = leaf(x);
	if (x == 1) {
		rarely(y);
		rarely(z);
		z += pointer(y);
	}
	return leaf(z) + y;
}

// Alike enough for clang to outline their common parts.
#define ALIKE(n)                                                     \
	KEEP int alike##n(int x, int y, volatile int *p) {               \
		p[0] = x * 3, p[1] = y ^ 5, p[2] = x + y, p[3] = x - y;      \
		int z = leaf(x + n);                                         \
		p[4] = z * x, p[5] = z | y, p[6] = 7;                        \
		return many(z, x, y, 1, 2, 3, 4, 5, 6, 7) + x * y + z + n;   \
	}                                                                \
	KEEP int alike_leaf##n(int x, int y, volatile int *p) {          \
		p[0] = x * 3, p[1] = y ^ 5, p[2] = x + y, p[3] = x - y;      \
		p[4] = x * y, p[5] = x | y, p[6] = x & y, p[7] = x << 3;     \
		return p[n] + n;                                             \
	}
ALIKE(1) ALIKE(2) ALIKE(3)

// Calls that the compiler adds, to its own library's assembly.
KEEP long long wide(long long a, long long b) { return a / b + (long long)(real * a); }

KEEP int compare(const void *a, const void *b) { return leaf(*(const int *)a) - *(const int *)b; }

int main(void) {
	static const unsigned char program[] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
	static int numbers[8] = {2, 1};
	catch_signals();
	int sum = shapes();
	for (int i = -1; i < 5; i++) sum += attempt(i);
	for (int i = 0; i < 8; i++) sum += dispatch(i, 1);
	for (int i = 0; i < 2; i++) sum += operate(i * 4, 1) + split(i, sum);
	sink = 1;
	sum += machine(program, 1, 2) + sig_realigned((sink & 7) + 9, 2, 3, 4, 5, 6, 7, 8, sink) + growing(3) + pushes(sink);
	qsort(numbers, 2, sizeof *numbers, compare);
	sum += alike1(sink, sum, numbers) + alike2(sink, sum, numbers) + alike3(sink, sum, numbers);
	sum += alike_leaf1(sink, sum, numbers) + alike_leaf2(sink, sum, numbers) + alike_leaf3(sink, sum, numbers);
	sink = sum + wide(sink + (1LL << 33), (sink & 3) + (1LL << 31)) + throws();
	return 0;
}
