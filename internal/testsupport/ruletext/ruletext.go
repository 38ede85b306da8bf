// Package ruletext writes unwind rules as tests state them:
//
//	ruletext.ARM(&rule) // "r4=[sp] sp=sp+8 pc=[sp+4]"
package ruletext

import (
	"fmt"
	"strings"

	"github.com/symreplay/symreplay/internal/unwinding/step"
)

// ARM lists the preserved registers that a rule of 32-bit ARM changes, then sp and pc.
func ARM(r *step.Rule) string {
	var parts []string
	if r.Via.Kind != step.Lost {
		parts = append(parts, "via="+value(r.Via))
	}
	for reg := uint8(4); reg <= 11; reg++ {
		if v := r.Get(reg); v != step.In(reg) {
			parts = append(parts, name(reg)+"="+value(v))
		}
	}
	return strings.Join(append(parts, "sp="+value(r.SP), "pc="+value(r.Return)), " ")
}

func value(v step.Value) string {
	text := name(v.Reg)
	if v.Off != 0 {
		text += fmt.Sprintf("%+d", v.Off)
	}
	switch v.Kind {
	case step.Sum:
		return text
	case step.Saved:
		return "[" + text + "]"
	}
	return "?"
}

func name(reg uint8) string {
	if role, ok := map[uint8]string{13: "sp", 14: "lr", step.Via: "via"}[reg]; ok {
		return role
	}
	return fmt.Sprint("r", reg)
}
