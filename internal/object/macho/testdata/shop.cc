// A program with each thing that a Mach-O symbol table has: exported, hidden and
// local functions, C and C++ names, an alias, an inlined call, stubs and pointers.
#define KEEP __attribute__((noinline))

extern "C" int read_stock(int);
namespace bank { int charge(int); }

static inline int discount(int n) { return read_stock(n) - 3; }

extern "C" KEEP int _open_till(int n) { return read_stock(n) * 5; }

static KEEP int round_up(int n) { return read_stock(n + 9) / 10; }

namespace shop {
KEEP int total(int n) { return bank::charge(discount(n)) + round_up(n); }
}

extern "C" KEEP __attribute__((visibility("hidden"))) int wrap(int n) { return bank::charge(n) ^ 7; }

int (*steps[])(int) = {shop::total, read_stock, wrap};

int main(int n, char **) { return shop::total(n) + _open_till(n) + steps[n](n); }

// A local alias, which must lose to the exported name.
asm(".set _a, __open_till");
