#include "shape.h"

#define TEN(x) x x x x x x x x x x

// The linker discards this. From address 0 it would reach over all live code.
int discarded(int n) {
  TEN(asm volatile(".fill 96, 1, 0"); sink = geo::Box{n}.edge();)
  return sink;
}

extern "C" NOINLINE __attribute__((cold, noreturn)) void stop() {
  for (;;) sink = 0;
}

namespace geo {
namespace {
INLINE int volume(int n) {
  return Box{n}.area() + sink;
}
}

NOINLINE int outer(int n) {
  struct Local {
    static NOINLINE int method(int m) {
      MARK(local);
      return m * sink;
    }
  };
  if (sink == 77) {
    sink = Box{n}.edge();
    MARK(cold);
    stop();
  }
  auto twice = [](int m) __attribute__((always_inline)) {
    return volume(m) * sink;
  };
  sink = twice(n);
  MARK(plain);
  return Local::method(n) + across(n);
}
}

extern "C" void _start() {
  for (;;) sink = geo::outer(sink) + geo::second(sink);
}
