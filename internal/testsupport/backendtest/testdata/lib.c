/* Tests replace BUILD0000, in the names and in the build ID, to make more builds. */
volatile int sink;

static inline __attribute__((always_inline)) void inlined_BUILD0000(int x)
{
	sink = x * 3; /* line 6 */
}

static __attribute__((noinline)) void hidden_BUILD0000(int x)
{
	inlined_BUILD0000(x); /* line 11 */
}

int exported_BUILD0000(int x)
{
	hidden_BUILD0000(x);
	return sink;
}
