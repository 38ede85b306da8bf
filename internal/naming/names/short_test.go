package names

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestShortNamesOfSymbols(t *testing.T) {
	for symbol, want := range map[string]string{
		"_ZN3geo4areaEi.cold":                         "geo::area",
		"_ZNKSt6vectorIiSaIiEE4sizeEv":                "std::vector::size",
		"_ZSt3maxIiERKT_S2_S2_@plt":                   "std::max@plt",
		"_ZlsRSoRK3Box":                               "operator<<",
		"_ZZN3geo5outerEiE5count":                     "geo::outer()::count",
		"_ZN3std2io5stdio6_print17h0123456789abcdefE": "std::io::stdio::_print",
		"_RINvC1a4swaplE":                             "a::swap",
		"memcpy@@GLIBC_2.14":                          "memcpy",
	} {
		assert.Equal(t, want, Short(symbol, func() string { return Demangle(symbol) }), symbol)
	}
}

func TestTrim(t *testing.T) {
	for name, want := range map[string]string{
		"geo::(anonymous namespace)::sum<int, 3>":            "geo::(anonymous namespace)::sum",
		"geo::Box::scale(int) const::{lambda}::operator()":   "geo::Box::scale::{lambda}::operator()",
		"f(int)::{lambda}::operator()<std::pair<int, int> >": "f::{lambda}::operator()",
		"Box<int>::operator<< <char>":                        "Box::operator<<",
		"Box<int>::operator<":                                "Box::operator<",
		"Box<int>::operator->":                               "Box::operator->",
		"<alloc::vec::Vec<T,A> as core::ops::Drop>::drop":    "<alloc::vec::Vec as core::ops::Drop>::drop",
		"<&<T as a::B>::C as a::D<u8>>::go":                  "<&<T as a::B>::C as a::D>::go",
		"core::slice::<impl [T]>::iter":                      "core::slice::<impl [T]>::iter",
		"a::call::<fn(u8) -> u8>::{closure#0}":               "a::call::{closure#0}",
		"<fn(u8) as a::B>::go":                               "<fn(u8) as a::B>::go",
		"main.(*Server).Run":                                 "main.(*Server).Run",
		"less<than":                                          "less<than",
	} {
		assert.Equal(t, want, Trim(name), name)
	}
}

func FuzzTrim(f *testing.F) {
	f.Add("<a::B<T> as C>::operator<<(int) const::f")
	f.Fuzz(func(t *testing.T, name string) {
		assert.LessOrEqual(t, len(Trim(name)), len(name))
	})
}
