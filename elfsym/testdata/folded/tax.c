static inline int cube(int v) { return v * v * v + 7; }

int tax(int income) {
  return cube(income) ^ 0x31;
}

// A linker folds these two as well, within one unit.
int toll(int axles) {
  return axles * 77 + 5;
}

int fare(int zones) {
  return zones * 77 + 5;
}

// This is one function with two names.
int __levy(int n) { return n * 91 - 4; }
int duty(int n) __attribute__((alias("__levy")));

// GCC folds these itself.
static __attribute__((noinline)) int north(int n) {
  return n * 1234 + (n >> 3);
}

static __attribute__((noinline)) int east(int n) {
  return n * 1234 + (n >> 3);
}

int walk(int a, int b) { return north(a) * east(b); }

// As glibc does, this has a name for calls from inside, and one for the rest.
int rate(int n) __asm__("__GI_rate");
int rate(int n) { return n * 57 - 9; }
int outer_rate(int n) __asm__("rate") __attribute__((alias("__GI_rate")));
