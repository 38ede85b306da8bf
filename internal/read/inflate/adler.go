package inflate

import "encoding/binary"

// adler extends an Adler-32 checksum (RFC 1950, 8.2). It adds eight bytes at a
// time in 16-bit lanes, where hash/adler32 takes one.
func adler(sum uint32, p []byte) uint32 {
	const (
		modulus = 65521
		lanes   = 0x00ff00ff00ff00ff
		pairs   = 0x0000ffff0000ffff
		level   = 0x0001000100010001
		falling = 0x0004000300020001
		run     = 128 // 16 words: a lane's sum of sums stays below 2^16
	)
	a, b := uint64(sum&0xffff), uint64(sum>>16)
	for len(p) >= run {
		for n := 0; n < 4096 && len(p) >= run; n, p = n+1, p[run:] {
			// Sums of the even and the odd bytes, and sums of those sums.
			var even, odd, evens, odds uint64
			for q, i := (*[run]byte)(p), 0; i <= run-16; i += 16 {
				v, w := binary.LittleEndian.Uint64(q[i:]), binary.LittleEndian.Uint64(q[i+8:])
				evens, odds = evens+even, odds+odd
				even, odd = even+v&lanes, odd+v>>8&lanes
				evens, odds = evens+even, odds+odd
				even, odd = even+w&lanes, odd+w>>8&lanes
			}
			// Multiplying gathers a weighted sum of the lanes in the top one.
			both := evens + odds
			earlier := (both&pairs + both>>16&pairs) * (1<<32 | 1) >> 32
			within := 2*(even*falling>>48+odd*falling>>48) - odd*level>>48
			b += run*a + 8*earlier + within
			a += (even + odd) * level >> 48
		}
		a, b = a%modulus, b%modulus
	}
	for _, c := range p {
		a += uint64(c)
		b += a
	}
	return uint32(b%modulus<<16 | a%modulus)
}
