// A tour of libstdc++, libc and libm, for the sweep: much code, each part
// run briefly.
#include <algorithm>
#include <cmath>
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <fnmatch.h>
#include <functional>
#include <map>
#include <memory>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <unordered_map>

struct Shape {
	virtual ~Shape() = default;
	virtual double area() const = 0;
};
struct Named {
	virtual std::string name() const { return "shape"; }
};
struct Disc : Shape, Named {
	double r = 2;
	double area() const override { return std::pow(r, 2.1) * std::atan(r) + std::exp(r) / std::log(r) + std::sin(r * 1e9); }
	std::string name() const override { return "disc " + std::to_string(area()); }
};

static std::jmp_buf back;

__attribute__((noinline)) static int thrower(const std::string &why, int depth) {
	auto held = std::make_shared<std::string>(why);
	if (depth == 0) throw std::runtime_error(*held);
	return thrower(why + "!", depth - 1) + held->size();
}

__attribute__((noinline)) static void c_library(char *text, size_t size) {
	long long big;
	double real;
	std::snprintf(text, size, "%lld %g %-8s %#x %a %2$f", 1LL << 40, 3.25e-7, "abc", 255, 1.5);
	std::sscanf("123456789012 2.5e10", "%lld %lf", &big, &real);
	std::time_t when = big / 100;
	std::strftime(text, size, "%c %j", std::gmtime(&when));
	std::qsort(text, std::strlen(text), 1, [](const void *a, const void *b) { return std::memcmp(a, b, 1); });
	std::free(std::realloc(std::calloc(300, big % 7 + 1), 200000));
	std::longjmp(back, 1 + fnmatch("*[a-z]?", text, 0) + !std::strstr(text, "001"));
}

int main() {
	static char text[200];
	if (!setjmp(back)) c_library(text, sizeof text);
	std::unique_ptr<Shape> shape = std::make_unique<Disc>();
	std::stringstream out;
	out << dynamic_cast<Named &>(*shape).name() << ' ' << 1.25 << ' ' << std::hex << 77 << " one two one";
	std::map<std::string, int> counts;
	std::unordered_map<int, std::function<int(int)>> table;
	std::vector<std::string> words;
	for (std::string word; out >> word;) {
		words.push_back(word);
		table[counts[word]++] = [word](int x) { return x + word.size(); };
	}
	std::stable_sort(words.begin(), words.end());
	try {
		thrower(words[0], 1);
	} catch (const std::exception &e) {
		counts.erase(e.what());
	}
	std::smatch match;
	return std::regex_search(words[3], match, std::regex("(d|o)\\w+c{1,2}")) + table[0](1);
}
