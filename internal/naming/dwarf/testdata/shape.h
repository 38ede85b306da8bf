// MARK puts a symbol on an instruction, so that tests can find it in any build.
#define MARK(name) asm volatile("mark_" #name ": nop" ::: "memory")
#define INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))

extern volatile int sink;

namespace geo {
struct Box {
  int side;
  INLINE int area() const {
    MARK(leaf);
    return side * sink;
  }
  INLINE int edge() const { return side + sink; }
};
int across(int);
int second(int);
}
