// The lines of this file are apart from those of tax.c.
#line 100
static inline int space(int v) { return v * v * v + 7; }

int box(int side) {
  return space(side) ^ 0x31;
}
