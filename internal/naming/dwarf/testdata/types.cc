#include "shape.h"

volatile int sink;

namespace geo::plane {
struct Grid {
  struct Row {
    int width;
    // With a lambda for F, GCC gives this no linkage name.
    template <class F> INLINE int each(F f) {
      MARK(leaf);
      return f(width);
    }
  };
  Row row;
};
}

extern "C" void _start() {
  geo::plane::Grid grid{{sink}};
  for (;;) sink = grid.row.each([](int n) { return n + sink; });
}
