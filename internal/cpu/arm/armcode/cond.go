package armcode

// always is the condition of an unconditional instruction.
const always = 14

// flagSet is the set of values that the NZCV flags may have, one bit for each.
// A path narrows it at every condition that it assumes, so that it never runs
// half of "addeq sp, #8; popeq {pc}".
type flagSet uint16

const anyFlags flagSet = 0xffff

// holds gives, for each condition, the flags under which it is true.
var holds = func() (table [16]flagSet) {
	const n, z, c, v flagSet = 0xff00, 0xf0f0, 0xcccc, 0xaaaa
	for i, set := range [...]flagSet{z, c, n, v, c &^ z, ^(n ^ v), ^(n ^ v) &^ z} {
		table[2*i], table[2*i+1] = set, ^set
	}
	table[always], table[15] = anyFlags, anyFlags
	return table
}()

// Holds reports whether a condition code is true under a status register.
func Holds(cond uint8, cpsr uint32) bool { return holds[cond&15]>>(cpsr>>28)&1 != 0 }

// itState is the processor's ITSTATE: a condition above a mask, or zero outside
// an IT block.
type itState uint8

func (it itState) active() bool { return it&15 != 0 }

func (it itState) next() itState {
	if it&7 == 0 {
		return 0
	}
	return it&0xe0 | it<<1&0x1f
}
