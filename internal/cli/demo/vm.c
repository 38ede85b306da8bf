// The program of the demo's recording: a toy runtime for x86-64 Linux. It
// compiles functions into a small heap, drops them, and slides the survivors
// together, so that one address holds different code at different times.
// It uses no libc, so that the recording needs no file but this one.
typedef unsigned char u8;
typedef unsigned u32;
typedef unsigned long u64;

enum { WRITE = 1, OPEN = 2, MMAP = 9, GETPID = 39, EXIT = 60, CLOCK_GETTIME = 228 };

static long sys(long n, long a, long b, long c, long d, long e) {
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = 0;
	__asm__ volatile("syscall" : "+a"(n) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
	return n;
}

// The jitdump.

static u32 pid, dump;

static void put(const void *data, u64 size) { sys(WRITE, dump, (long)data, size, 0, 0); }

static u64 now(void) {
	u64 time[2];
	sys(CLOCK_GETTIME, 1, (long)time, 0, 0, 0);
	return time[0] * 1000000000 + time[1];
}

static void put_record(u32 id, u64 body) {
	struct { u32 id, size; u64 time; u32 pid, tid; } head = {id, sizeof head + body, now(), pid, pid};
	put(&head, sizeof head);
}

static void open_dump(void) {
	static char name[] = "jit-0000000.dump";
	char *at = name + 11;
	pid = sys(GETPID, 0, 0, 0, 0, 0);
	for (u32 n = pid; n; n /= 10) *--at = '0' + n % 10;
	for (int i = 3; i >= 0; i--) *--at = "jit-"[i];
	dump = sys(OPEN, (long)at, 01102, 0644, 0, 0);
	struct { u32 magic, version, size, machine, pad, pid; u64 time, flags; } head = {0x4A695444, 1, 40, 62, 0, pid, now(), 0};
	put(&head, sizeof head);
	sys(MMAP, 0, 4096, 5, 2, dump); // this puts the dump's path in the recording
}

// The code heap.

enum { SLOT = 64 };

// push %rbp; mov %rsp,%rbp; 1: imul %rax,%rax; dec %rdi; jnz 1b; pop %rbp; ret
static const u8 spin[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x0f, 0xaf, 0xc0, 0x48, 0xff, 0xcf, 0x75, 0xf7, 0x5d, 0xc3};

struct function { const char *name; u64 weight, index; u8 *code; };

static struct function functions[] = {
	{"parse_request", 5}, {"render_page", 9}, {"sort_rows", 7}, {"match_route", 2}, {"escape_html", 4},
};
enum { FUNCTIONS = sizeof functions / sizeof *functions };

static u8 *heap, *top;
static u64 loads;
static struct function *live[3];

static u8 *emit(u8 *at) {
	for (u64 i = 0; i < sizeof spin; i++) ((volatile u8 *)at)[i] = spin[i];
	return at;
}

static void compile(struct function *f) {
	u64 length = 1;
	while (f->name[length - 1]) length++;
	f->code = emit(top);
	top += SLOT;
	u64 body[] = {(u64)f->code, (u64)f->code, sizeof spin, f->index = loads++};
	put_record(0, sizeof body + length + sizeof spin);
	put(body, sizeof body);
	put(f->name, length);
	put(spin, sizeof spin);
}

// collect drops the oldest function and moves the others down over it.
static void collect(void) {
	top = heap;
	for (int i = 0; i < 2; i++, top += SLOT) {
		struct function *f = live[i] = live[i + 1];
		u64 body[] = {(u64)top, (u64)f->code, (u64)top, sizeof spin, f->index};
		f->code = emit(top);
		put_record(1, sizeof body);
		put(body, sizeof body);
	}
}

// The runtime's own work.

// Hand-written assembly that forgets .size.
void checksum(u64 rounds);
__asm__(".text\n.globl checksum\n.type checksum, @function\nchecksum:\n"
	"push %rbp\nmov %rsp, %rbp\n1: crc32 %rdi, %rax\ndec %rdi\njnz 1b\npop %rbp\nret\n");

static inline __attribute__((always_inline)) u64 hash_step(u64 h) { return (h ^ h >> 29) * 0xbf58476d1ce4e5b9; }

static volatile u64 sink = 1;

__attribute__((noipa)) static void mark_objects(u64 count) {
	while (count--) sink = hash_step(sink);
}

__attribute__((noipa)) static void call(u8 *code, u64 rounds) { ((void (*)(u64))code)(rounds); }

__attribute__((noipa)) static void serve(u8 *stub) {
	for (int i = 0; i < 3; i++) call(live[i]->code, live[i]->weight * 2000000);
	checksum(7000000);
	call(stub, 1500000);
}

__asm__(".text\n.globl _start\n.type _start, @function\n_start:\n.cfi_startproc\n.cfi_undefined %rip\n"
	"xor %ebp, %ebp\ncall main\nhlt\n.cfi_endproc\n.size _start, .-_start\n");

int main(void) {
	open_dump();
	top = heap = (u8 *)sys(MMAP, 0, 4096, 7, 0x22, -1);
	u8 *stub = emit(heap + 2048); // never announced, so no tool can name it
	compile(live[0] = &functions[0]);
	compile(live[1] = &functions[1]);
	for (int next = 2; next < FUNCTIONS + 2; next++) {
		compile(live[2] = &functions[next % FUNCTIONS]);
		serve(stub);
		mark_objects(5000000);
		collect();
	}
	sys(EXIT, 0, 0, 0, 0, 0);
}
