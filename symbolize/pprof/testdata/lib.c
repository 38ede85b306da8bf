static inline int inlined(volatile int *p) {
	return *p * 3;
}

__attribute__((noinline)) int leaf(volatile int *p) {
	return inlined(p) + 1;
}

int outer(volatile int *p) {
	return leaf(p) * leaf(p + 1);
}
