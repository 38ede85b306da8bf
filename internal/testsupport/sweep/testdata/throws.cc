// Exceptions, whose landing pads no branch leads to, and virtual calls. It
// includes no header, so that it compiles quickly.
#define KEEP __attribute__((noinline, used))

extern "C" {
extern volatile int sink;
int leaf(int);
void touch(volatile void *);
}

struct Error { int code; };

struct Guard {
	int n;
	KEEP ~Guard() { sink = leaf(n); }
};

struct Shape { virtual int area(int) = 0; int sides = 3; };
struct Named { virtual int name(int) = 0; };
// name is reached through a thunk.
struct Disc : Shape, Named {
	KEEP int area(int x) override { return leaf(x) * sides; }
	KEEP int name(int x) override { return area(x) + sides; }
};

[[noreturn]] KEEP void raise_error(int code) { throw Error{code}; }

KEEP int cleans_up(int x) {
	Guard first{x};
	leaf(x);
	Guard second{x + 1};
	if (x == 1) raise_error(x);
	return leaf(x) + x;
}

KEEP int rethrows(int x) {
	volatile char *block = (char *)__builtin_alloca(x + 16);
	touch(block);
	try {
		return cleans_up(x) + block[0];
	} catch (...) {
		leaf(block[0]);
		throw;
	}
}

KEEP int always_throws(int x) {
	Guard guard{x};
	throw leaf(x);
}

KEEP int catches(int x) noexcept {
	try {
		return x == 2 ? always_throws(x) : rethrows(x);
	} catch (const Error &e) {
		return leaf(e.code) + x;
	} catch (int code) {
		return code;
	}
}

extern "C" int throws(void) {
	Disc disc;
	Named *volatile named = &disc;
	int sum = named->name(1);
	for (int i = 0; i < 3; i++) sum += catches(i);
	return sum;
}
