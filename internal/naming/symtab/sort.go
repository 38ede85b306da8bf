package symtab

import (
	"cmp"
	"math/bits"
	"slices"
)

const digitBits = 11

// sortSymbols orders symbols in [low, high) by start, then larger ones first,
// then by ref. It is a radix sort: comparing was half the cost of opening a file.
func sortSymbols(symbols []symbol, low, high uint64) []symbol {
	if len(symbols) < 1<<digitBits/8 {
		slices.SortFunc(symbols, compareSymbols)
		return symbols
	}
	// The last bits are left to the pass that orders aliases.
	const ignored = 4
	spare := make([]symbol, len(symbols))
	for shift := uint(ignored); shift < uint(bits.Len64(high-low)); shift += digitBits {
		sortByDigit(spare, symbols, low, shift)
		symbols, spare = spare, symbols
	}
	for from, to := 0, 1; to <= len(symbols); to++ {
		if to < len(symbols) && (symbols[to].start-low)>>ignored == (symbols[from].start-low)>>ignored {
			continue
		}
		if to-from > 1 {
			slices.SortFunc(symbols[from:to], compareSymbols)
		}
		from = to
	}
	return symbols
}

func sortByDigit(to, from []symbol, low uint64, shift uint) {
	var next [1 << digitBits]uint32
	shift &= 63
	for i := range from {
		next[(from[i].start-low)>>shift%(1<<digitBits)]++
	}
	sum := uint32(0)
	for i, n := range &next {
		next[i], sum = sum, sum+n
	}
	for _, s := range from {
		place := &next[(s.start-low)>>shift%(1<<digitBits)]
		to[*place] = s
		*place++
	}
}

func compareSymbols(a, b symbol) int {
	switch {
	case a.start != b.start:
		return cmp.Compare(a.start, b.start)
	case a.size != b.size:
		return cmp.Compare(b.size, a.size)
	}
	return cmp.Compare(a.ref, b.ref)
}
