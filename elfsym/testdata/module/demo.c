volatile int sink;

static inline __attribute__((always_inline)) int scale(int n) {
  asm volatile("mark_leaf: nop" ::: "memory");
  return n * sink;
}

int first(int n) { return sink = n + 1; }

int work(int n) {
  return scale(n) + first(n);
}

__attribute__((section(".init.text"))) int start(void) {
  return work(1) + 2;
}

__attribute__((section(".exit.text"), aligned(64))) int finish(void) {
  return work(2) + 3;
}

__attribute__((section(".modinfo"), used)) static const char name[] = "name=demo";
