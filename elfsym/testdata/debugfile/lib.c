__attribute__((noinline)) static int hidden(int n) { return n * BUILD; }

int exported(int n) { return hidden(n) + 1; }
