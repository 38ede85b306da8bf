// A library with a PLT.
int elsewhere(int);
int here(int x) { return elsewhere(x) + 1; }
