// Calls through every kind of stub. make.sh records where a disassembler says
// that each call goes.
void one(void), two(void), taken(void), mangled(int) __asm__("_ZN3geo4areaEi");

void *volatile sink;

static void chosen(void) {}
static void (*choose(void))(void) { return sink ? sink : (void *)chosen; }
__attribute__((ifunc("choose"), visibility("hidden"))) void picked(void);

void caller(void)
{
	one();
	two();
	taken();
	mangled(1);
	picked();
	sink = taken;
}
