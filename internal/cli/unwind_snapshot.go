package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

// snapshot is one thread at one moment.
type snapshot struct {
	regs  unwind.Regs
	stack unwind.Stack
	time  symbolize.Time
}

func parseSnapshot(line []byte, arch unwind.Arch) (*snapshot, error) {
	var in struct {
		PC, SP, CPSR hexNumber
		Thumb        *bool
		Regs         []hexNumber
		Stack        []byte
		Time         symbolize.Time
	}
	if err := json.Unmarshal(line, &in); err != nil {
		return nil, placeJSONError(err)
	}
	if !in.PC.given || !in.SP.given {
		return nil, errors.New(`want "pc" and "sp"`)
	}
	s := &snapshot{regs: unwind.Regs{Arch: arch}, stack: unwind.Stack{Addr: in.SP.value, Data: in.Stack}, time: in.Time}
	for n, reg := range in.Regs {
		if reg.given {
			s.regs.Set(n, reg.value)
		}
	}
	s.regs.SetPC(in.PC.value)
	s.regs.SetSP(in.SP.value)
	if in.CPSR.given {
		s.regs.SetCPSR(uint32(in.CPSR.value))
	}
	if in.Thumb != nil {
		s.regs.SetThumb(*in.Thumb)
	}
	return s, nil
}

// hexNumber is a JSON string of hexadecimal digits, or null for no value.
type hexNumber struct {
	value uint64
	given bool
}

func (h *hexNumber) UnmarshalText(text []byte) (err error) {
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(string(text))), "0x")
	h.value, err = strconv.ParseUint(digits, 16, 64)
	if err != nil {
		return fmt.Errorf("%.40q is not a hexadecimal number of 64 bits", text)
	}
	h.given = true
	return nil
}

// placeJSONError adds the place to an error, and leaves out Go's type names.
func placeJSONError(err error) error {
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("byte %d: %w", e.Offset, err)
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if e.Field == "" {
			return fmt.Errorf("want an object, not a JSON %s", e.Value)
		}
		return fmt.Errorf("byte %d: %q cannot be a JSON %s", e.Offset, strings.ToLower(e.Field), e.Value)
	}
	return err
}
