static const char *const words[] = {"one", "two", "three"};
int calls;
const char *word(int i) {
	calls++;
	return words[i % 3];
}
