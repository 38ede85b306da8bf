#include "shape.h"

volatile int sink;

// Link-time optimisation inlines this into the other unit.
int geo::across(int n) {
  MARK(across);
  return n + sink;
}

NOINLINE int geo::second(int n) {
  MARK(second);
  return Box{n}.edge();
}
