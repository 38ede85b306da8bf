package names

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// The parameters of RFC 3492, section 5.
const (
	punyBase, punyMin, punyMax = 36, 1, 26
	punySkew, punyDamp         = 38, 700
	punyDigits                 = "abcdefghijklmnopqrstuvwxyz0123456789"
)

// punycode decodes a Rust identifier that is not ASCII. It differs from RFC
// 3492 only in its delimiter, "_".
func punycode(s string) (string, bool) {
	cut := strings.LastIndexByte(s, '_')
	out, deltas := []rune(s[:max(cut, 0)]), s[cut+1:]
	var i, r, bias, damp int64 = 0, 128, 72, punyDamp
	for deltas != "" {
		delta, n := punyDelta(deltas, bias)
		if n == 0 {
			return "", false
		}
		deltas = deltas[n:]
		length := int64(len(out) + 1)
		i += delta
		r += i / length
		i %= length
		if r > utf8.MaxRune || !utf8.ValidRune(rune(r)) {
			return "", false
		}
		out = slices.Insert(out, int(i), rune(r))
		i++
		bias, damp = punyBias(delta/damp, length), 2
	}
	return string(out), true
}

// punyDelta reads one number and returns its length, or 0 if it is malformed.
func punyDelta(s string, bias int64) (delta int64, n int) {
	weight := int64(1)
	for k := int64(punyBase); n < len(s) && weight < 1<<40; k += punyBase {
		digit := int64(strings.IndexByte(punyDigits, s[n]))
		if digit < 0 {
			break
		}
		n++
		delta += digit * weight
		threshold := min(max(k-bias, punyMin), punyMax)
		if digit < threshold {
			return delta, n
		}
		weight *= punyBase - threshold
	}
	return 0, 0
}

func punyBias(delta, length int64) int64 {
	delta += delta / length
	k := int64(0)
	for ; delta > (punyBase-punyMin)*punyMax/2; k += punyBase {
		delta /= punyBase - punyMin
	}
	return k + (punyBase-punyMin+1)*delta/(delta+punySkew)
}
