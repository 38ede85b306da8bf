package armframe

import (
	"fmt"
	"strings"
)

// Registers with a role of their own, by their DWARF numbers.
const (
	ThumbFP = 7
	FP      = 11
	IP      = 12
	SP      = 13
	LR      = 14
	PC      = 15
)

// Via stands for Rule.Via as the Reg of a Value. It takes pc's number, on
// which no rule is ever based.
const Via = PC

// CalleeSaved is the set of registers that a call preserves, besides sp: r4 to
// r11 (AAPCS 6.1.1).
const CalleeSaved = 0x0ff0

// Kind says how a Value is computed.
type Kind uint8

// The zero Kind is that of a value which cannot be recovered.
const (
	Lost  Kind = iota
	Sum        // Reg + Off
	Saved      // the word at Reg + Off
)

// Value is one of the caller's registers in terms of the current frame's.
type Value struct {
	Kind Kind
	Reg  uint8
	Off  int32
}

// In returns the value that register reg holds now.
func In(reg uint8) Value { return Value{Kind: Sum, Reg: reg} }

// At returns the value that lies in memory at reg + off.
func At(reg uint8, off int32) Value { return Value{Kind: Saved, Reg: reg, Off: off} }

// String returns a form such as "sp+8", "[r7-4]" or "?".
func (v Value) String() string {
	s := regName(v.Reg)
	if v.Reg == Via {
		s = "via"
	}
	if v.Off != 0 {
		s += fmt.Sprintf("%+d", v.Off)
	}
	switch v.Kind {
	case Sum:
		return s
	case Saved:
		return "[" + s + "]"
	}
	return "?"
}

func regName(reg uint8) string {
	if reg >= SP && reg <= PC {
		return [...]string{"sp", "lr", "pc"}[reg-SP]
	}
	return fmt.Sprintf("r%d", reg)
}

// Rule gives the caller's registers. Regs[PC] is the return address with its
// Thumb bit. A Rule is a plain comparable value.
type Rule struct {
	Regs [16]Value
	// Via is a pointer that was itself saved on the stack and through which
	// other values are found, as in a frame that realigns sp.
	Via Value
}

// Entry returns the rule that holds at the first instruction of any function.
func Entry() Rule {
	var r Rule
	for reg := uint8(4); reg <= FP; reg++ {
		r.Regs[reg] = In(reg)
	}
	r.Regs[SP], r.Regs[PC] = In(SP), In(LR)
	return r
}

// SameFrame reports whether both rules give the same return address and sp.
func (r *Rule) SameFrame(other *Rule) bool {
	return r.Regs[PC] == other.Regs[PC] && r.Regs[SP] == other.Regs[SP] && r.Via == other.Via
}

// String lists what differs from Entry, with sp and pc always, such as
// "r4=[sp] sp=sp+8 pc=[sp+4]".
func (r Rule) String() string {
	var parts []string
	if r.Via.Kind != Lost {
		parts = append(parts, "via="+r.Via.String())
	}
	entry := Entry()
	for reg, v := range r.Regs {
		if v != entry.Regs[reg] || reg == SP || reg == PC {
			parts = append(parts, regName(uint8(reg))+"="+v.String())
		}
	}
	return strings.Join(parts, " ")
}
