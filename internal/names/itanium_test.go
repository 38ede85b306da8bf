package names

import (
	"debug/elf"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testenv"
)

var plainNames = map[string]string{
	"_Z1fv.cold":                         "f()",
	"_ZL3addPKcRKS0_Oi":                  "add(char const*, char const* const&, int&&)",
	"_ZN12_GLOBAL__N_14PassD2Ev":         "(anonymous namespace)::Pass::~Pass()",
	"_ZNK1a1b4nameB5cxx11Ev":             "a::b::name[abi:cxx11]() const",
	"_ZNSt6vectorIiSaIiEEC2ERKS1_":       "std::vector<int, std::allocator<int> >::vector(std::vector<int, std::allocator<int> > const&)",
	"_ZSt3maxIlERKT_S2_S2_":              "long const& std::max<long>(long const&, long const&)",
	"_ZlsI1AERSoS1_PT_":                  "std::ostream& operator<< <A>(std::ostream&, A*)",
	"_Z4sortPvPFiPKvS1_ES3_":             "sort(void*, int (*)(void const*, void const*), int (*)(void const*, void const*))",
	"_ZN1TILb1ELin3ELm4EL4Kind2EEclEz":   "T<true, -3, 4ul, (Kind)2>::operator()(...)",
	"_ZNSt8functionIFviEEaSERKS1_":       "std::function<void (int)>::operator=(std::function<void (int)> const&)",
	"_ZN1AC1IiEET_":                      "A::A<int>(int)",
	"_ZN1n3getINS_1BEEEPT_NS_3BoxIS2_EE": "n::B* n::get<n::B>(n::Box<n::B>)",
}

// agreesWithLibrary reports whether symbol is plain.
func agreesWithLibrary(t *testing.T, symbol string) bool {
	got, plain := plainItanium(symbol)
	if plain {
		if want, ok := anyItanium(symbol); !ok || got != want {
			assert.Equal(t, want, got, symbol)
		}
	}
	return plain
}

func TestPlainItanium(t *testing.T) {
	for symbol, want := range plainNames {
		got, _ := plainItanium(symbol)
		assert.Equal(t, want, got, symbol)
		for n := range len(symbol) + 1 {
			agreesWithLibrary(t, symbol[:n])
		}
	}
}

// cxxSymbols returns the C++ names that a program exports.
func cxxSymbols(t testing.TB, path string) (symbols []string) {
	f, err := elf.Open(path)
	if err != nil {
		t.Skip(err)
	}
	defer func() { assert.NoError(t, f.Close()) }()
	table, _ := f.DynamicSymbols()
	for _, s := range table {
		if strings.HasPrefix(s.Name, "_Z") && !strings.HasPrefix(s.Name, "_ZT") {
			symbols = append(symbols, s.Name)
		}
	}
	if len(symbols) < 1000 {
		t.Skip(path, "exports too few C++ names")
	}
	return symbols
}

func gccSymbols(t testing.TB) []string {
	path, err := exec.Command(testenv.Tool(t, "gcc"), "-print-prog-name=cc1").Output()
	require.NoError(t, err)
	return cxxSymbols(t, strings.TrimSpace(string(path)))
}

func TestPlainItaniumAgreesWithLibraryOnRealNames(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	symbols, plain := append(gccSymbols(t), cxxSymbols(t, testenv.Tool(t, "node"))...), 0
	for _, symbol := range symbols {
		if agreesWithLibrary(t, symbol) {
			plain++
		}
		other := symbols[random.IntN(len(symbols))]
		agreesWithLibrary(t, symbol[:random.IntN(len(symbol))]+other[random.IntN(len(other)):])
	}
	assert.Greater(t, plain, len(symbols)*3/4)
}

func FuzzPlainItanium(f *testing.F) {
	for symbol := range plainNames {
		f.Add(symbol)
	}
	f.Fuzz(func(t *testing.T, symbol string) { agreesWithLibrary(t, symbol[:min(len(symbol), maxMangled)]) })
}

func BenchmarkItanium(b *testing.B) {
	symbols := gccSymbols(b)
	for name, decode := range map[string]func(string) (string, bool){"ours": itanium, "library": anyItanium} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				decode(symbols[i%len(symbols)])
			}
		})
	}
}
