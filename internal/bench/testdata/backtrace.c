// Times libgcc's _Unwind_Backtrace below 64 different functions, and writes out
// the same stack for another unwinder:
//
//	backtrace WALKS STACK-FILE
//
// It prints the frames of one walk, the nanoseconds of all, the registers rip,
// rsp, rbp and rbx, and then /proc/self/maps.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <ucontext.h>
#include <unwind.h>

static long walks;
static const char *stack_file;
static char *top;
static volatile long sink;

static _Unwind_Reason_Code count(struct _Unwind_Context *context, void *frames) {
	if (_Unwind_GetIP(context)) ++*(long *)frames;
	return _URC_NO_REASON;
}

static long now(void) {
	struct timespec t;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
	return t.tv_sec * 1000000000L + t.tv_nsec;
}

__attribute__((noipa)) static long measure(long unused) {
	long frames = 0, start = now();
	for (long i = 0; i < walks; i++) {
		frames = 0;
		_Unwind_Backtrace(count, &frames);
	}
	long took = now() - start;

	static ucontext_t here;
	getcontext(&here);
	greg_t *r = here.uc_mcontext.gregs;
	FILE *stack = fopen(stack_file, "w"), *maps = fopen("/proc/self/maps", "r");
	if (!stack || !maps) exit(1);
	fwrite((char *)r[REG_RSP], 1, top - (char *)r[REG_RSP], stack);
	fclose(stack);
	printf("%ld %ld %llu %llu %llu %llu\n", frames, took, r[REG_RIP], r[REG_RSP], r[REG_RBP], r[REG_RBX]);
	for (int c; (c = getc(maps)) != EOF;) putchar(c);
	return 0;
}

// Frames that save one, three and five registers, and one with locals.
#define FUNCTION(name) __attribute__((noipa)) static long name(long x)
#define FOUR(name, callee) \
	FUNCTION(name##1) { return callee(x) + x; } \
	FUNCTION(name##2) { long a = sink, b = sink; return (name##1(x) * a + b) * x; } \
	FUNCTION(name##3) { long a = sink, b = sink, c = sink, d = sink; return ((name##2(x) * a + b) * c + d) * x; } \
	FUNCTION(name) { volatile long local[9] = {x}; return name##3(x) + local[0]; }
#define SIXTEEN(name, callee) FOUR(name##a, callee) FOUR(name##b, name##a) FOUR(name##c, name##b) FOUR(name, name##c)
SIXTEEN(p, measure) SIXTEEN(q, p) SIXTEEN(r, q) SIXTEEN(s, r)

int main(int argc, char **argv) {
	if (argc != 3) return 2;
	walks = atol(argv[1]), stack_file = argv[2], top = (char *)argv;
	sink = s(1);
	return 0;
}
