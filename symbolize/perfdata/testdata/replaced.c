/* With NAME and SALT, a library that spins in that function. Without, a program that runs the
 * library argv[1] as the thread "before", moves argv[2] into its place and, if there is
 * a third argument, runs that as "after". */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <time.h>

#ifdef NAME
static __attribute__((noinline)) void NAME(void)
{
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
		for (volatile int i = 0; i < 1000000 + SALT; i++)
			;
}

void run(void) { NAME(); }
#else
static void run(const char *path, const char *thread)
{
	prctl(PR_SET_NAME, thread);
	void *library = dlopen(path, RTLD_NOW);
	((void (*)(void))dlsym(library, "run"))();
	dlclose(library);
}

int main(int argc, char **argv)
{
	run(argv[1], "before");
	rename(argv[2], argv[1]);
	if (argc > 3)
		run(argv[1], "after");
}
#endif
