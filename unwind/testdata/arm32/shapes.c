// Functions whose frames are hard to unwind at some instruction. The tracer
// interrupts those named sig_* with a signal at every instruction.
#include <stdarg.h>

#define KEEP __attribute__((noinline, used))

volatile int sink;
volatile double real = 1.5;
void run_jit(void);
void catch_signals(void);
int by_hand(int);

KEEP int leaf(int x) { sink = x; return sink + 1; }
KEEP void touch(volatile void *p) { *(volatile char *)p = 1; }
int (*volatile pointer)(int) = leaf;

// Equal frames, so that the linker merges their entries.
KEEP int twin1(int x) { return leaf(x) + x; }
KEEP int twin2(int x) { return leaf(x + 2) ^ x; }
KEEP int twin3(int x) { return leaf(x + 3) - x; }

KEEP int sig_frame(int x) {
	volatile int local[6];
	touch(local);
	return leaf(x) + x;
}

KEEP int sig_shrink_wrapped(int x) {
	if (x < 0) return -1;
	if (x == 1) return pointer(x);
	return leaf(x) + leaf(x + 1) + x;
}

KEEP int exits(int x) {
	int y = leaf(x);
	if (y == 1) return x;
	if (y == 2) return leaf(x + y);
	if (y == 3) return pointer(x + y);
	return leaf(y) * x;
}

KEEP int thunk(int x) { return pointer(x); }

KEEP int varargs(int n, ...) {
	va_list args;
	int sum = 0;
	va_start(args, n);
	while (n--) sum += leaf(va_arg(args, int));
	va_end(args);
	return sum;
}

struct big { int word[6]; };
KEEP int split_struct(int x, struct big b) { touch(&b); return b.word[x]; }

KEEP int sig_alloca(int n) {
	volatile char fixed[20], *p = __builtin_alloca(n);
	touch(fixed);
	touch(p);
	return p[0] + fixed[0];
}

KEEP int aligned(int x) {
	volatile char block[64] __attribute__((aligned(64)));
	touch(block);
	return block[0] + x;
}

KEEP double floats(double x) {
	double y = real * 3.14159, z = real + x;
	leaf(1);
	return x * y + z;
}

KEEP int large(int x) {
	volatile char block[5000];
	touch(block);
	return block[0] + x;
}

KEEP int cases(int x) {
	switch (x) {
	case 0: return leaf(7) + x;
	case 1: return 19;
	case 2: return twin1(x);
	case 3: sink = 4; return sink;
	case 4: return pointer(x);
	case 5: return twin2(1) + twin3(2);
	}
	return 0;
}

KEEP int threaded(const unsigned char *op) {
	static const void *const table[] = {&&add, &&call, &&twice, &&done};
	int value = 0;
	goto *table[*op++];
add:
	value += sink;
	goto *table[*op++];
call:
	value = leaf(value);
	goto *table[*op++];
twice:
	value *= 2;
	goto *table[*op++];
done:
	return value;
}

// The constants read as push and pop in both instruction sets.
KEEP int literals(int x) {
	sink = 0xb5f0bdf0;
	sink = 0xe8bd8ff0;
	sink = 0xe92d4ff0;
	return leaf(x) + 0xbd10b510;
}

// A leaf that needs lr as a scratch register.
KEEP int crowded(volatile int *p) {
	int a = p[0], b = p[0], c = p[0], d = p[0], e = p[0], f = p[0], g = p[0];
	int h = p[0], i = p[0], j = p[0], k = p[0], l = p[0], m = p[0];
	*p = m; *p = l; *p = k; *p = j; *p = i; *p = h; *p = g;
	*p = f; *p = e; *p = d; *p = c; *p = b;
	return a;
}

// The return address of the last call is the next function's first byte.
KEEP __attribute__((noreturn)) void fail(int x) { for (;;) leaf(x); }
KEEP int checked(int x) {
	if (leaf(x) > 100) fail(x);
	return x;
}

KEEP int recursive(int n) { return n < 2 ? leaf(n) : recursive(n - 1) * recursive(n - 2) + n; }

KEEP int shapes(void) {
	static const unsigned char program[] = {0, 1, 2, 0, 3};
	struct big b;
	int sum = twin1(1) + twin2(2) + twin3(3) + sig_frame(1) + thunk(1);
	for (int i = -1; i < 7; i++) sum += sig_shrink_wrapped(i) + exits(i) + cases(i) + by_hand(i);
	for (int i = 0; i < 6; i++) b.word[i] = sink;
	sum += varargs(5, 1, 2, 3, 4, 5) + split_struct(sink & 1, b) + sig_alloca(sink + 40) + aligned(1);
	real = floats(real);
	return sum + large(1) + threaded(program) + literals(1) + crowded(&sink) + checked(1) + recursive(sink + 3);
}

#ifndef SWEEP // which has a main of its own
int main(void) {
	catch_signals();
	sink = shapes();
	run_jit();
	return 0;
}
#endif
