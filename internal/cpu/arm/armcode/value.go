package armcode

import "github.com/symreplay/symreplay/internal/unwinding/step"

// value is what a path knows of a register or a stack slot, in terms of the
// registers and memory at the path's start.
type value = step.Value

const (
	unknown = step.Lost
	sum     = step.Sum
	saved   = step.Saved
)

// Kinds that arise along a path and never get into a rule.
const (
	number    = saved + 1 + iota // Off itself
	spent                        // lr after a call
	tableSlot                    // Off plus an unknown index: an address in a switch table
	tableWord                    // a word of the table at Off
	tableSum                     // such a word plus Off
)

func numberOf(v uint32) value { return value{Kind: number, Off: int32(v)} }

func plus(v value, n int32) value {
	switch {
	case n == 0:
	case v.Kind == sum, v.Kind == number:
		v.Off += n
	default:
		return value{}
	}
	return v
}

func shifted(v value, n int32) value {
	switch {
	case n == 0:
		return v
	case v.Kind == number:
		return numberOf(uint32(v.Off) << n)
	}
	return value{}
}

func add(a, b value) value {
	if b.Kind != number {
		a, b = b, a
	}
	switch {
	case b.Kind != number:
		return value{}
	case a.Kind == number, a.Kind == sum:
		return plus(a, b.Off)
	case a.Kind == tableWord && a.Off == b.Off:
		return value{Kind: tableSum, Off: b.Off}
	case a.Kind == tableWord:
		return value{}
	}
	return value{Kind: tableSlot, Off: b.Off}
}

func subtract(a, b value) value {
	if b.Kind != number {
		return value{}
	}
	return plus(a, -b.Off)
}

// forRule returns v if a rule can express it.
func forRule(v value) value {
	if v.Kind > saved {
		return value{}
	}
	return v
}
