package cfi

import (
	"math"

	"github.com/go-delve/delve/pkg/dwarf/frame"

	"github.com/symreplay/symreplay/internal/cursor"
)

// Vendor opcodes that Delve has no name for.
const (
	cfaMIPSAdvanceLoc8           = 0x1d
	cfaNegateRAStateWithPC       = 0x2c
	cfaNegateRAState             = 0x2d
	cfaGNUNegativeOffsetExtended = 0x2f
)

// raSignState is arm64's pseudo-register for whether the return address is signed.
const raSignState = 34

// maxRemembered limits nested DW_CFA_remember_state. Compilers use one level.
const maxRemembered = 32

// Machine runs unwind programs. It allocates nothing, except to report damage.
// The zero value is ready, for one goroutine at a time.
type Machine struct {
	// FDE and Row are the result of the last successful Find.
	FDE FDE
	Row Row

	cies       cieCache
	cie        *cie
	c          cursor.Cursor
	loc        uint64
	depth      int
	remembered [maxRemembered]Row

	// initial is the row that the CIE at initialOff of initialID sets up.
	initial    Row
	initialID  uint64
	initialOff int
}

// Release drops the Machine's references to the last Info.
func (m *Machine) Release() {
	if m.FDE.section != nil {
		m.FDE, m.c = FDE{}, cursor.Cursor{}
	}
}

// Locate sets m.FDE to the entry that covers addr, and leaves m.Row alone.
func (m *Machine) Locate(in *Info, addr uint64) bool {
	found, _ := in.find(addr, &m.cies, &m.FDE)
	return found
}

// Find sets m.FDE and m.Row for addr. It returns false and no error if the
// tables are sound and do not cover addr.
func (m *Machine) Find(in *Info, addr uint64) (bool, error) {
	found, err := in.find(addr, &m.cies, &m.FDE)
	if !found {
		return false, err
	}
	s := m.FDE.section
	if m.cie, err = m.cies.get(s, m.FDE.cie); err != nil {
		return false, err
	}
	if m.cie.returnReg >= NumRegs {
		return false, &cursor.Error{Section: s.name, Offset: m.FDE.cie, Cause: "the return address is in an unknown register"}
	}
	if m.initialID != s.id || m.initialOff != m.FDE.cie {
		m.initialID, m.initial.Changed = 0, 0
		m.Row = Row{ReturnReg: m.cie.returnReg, Signal: m.cie.signal}
		if err := m.run(m.cie.program, m.cie.to, math.MaxUint64); err != nil {
			return false, err
		}
		m.initial, m.initialID, m.initialOff = m.Row, s.id, m.FDE.cie
	}
	m.Row = m.initial
	if err := m.run(m.FDE.program, m.FDE.to, addr); err != nil {
		return false, err
	}
	if m.Row.CFA.Kind == Same {
		m.c.Fail("no rule for the CFA at %#x", addr)
		return false, m.c.Err()
	}
	return true, nil
}

// run executes instructions until the location passes addr. The few opcodes
// that make up nearly all of real programs are decoded in place, since this
// loop is most of the cost of a new rule.
func (m *Machine) run(at, to int, addr uint64) error {
	s, row := m.FDE.section, &m.Row
	m.c, m.loc, m.depth = s.cursor(at, to), m.FDE.Start, 0
	code, codeAlign, dataAlign := s.data[:to], m.cie.codeAlign, m.cie.dataAlign
	smallAlign := dataAlign == int64(int16(dataAlign))
	for at < len(code) && m.loc <= addr {
		op, arg := code[at], byte(0x80)
		if at+1 < len(code) {
			arg = code[at+1]
		}
		switch {
		case op&0xc0 == frame.DW_CFA_advance_loc:
			m.loc += uint64(op&0x3f) * codeAlign
			at++
		case op == frame.DW_CFA_def_cfa_offset && arg < 0x80 && row.CFA.Kind == InRegister:
			row.CFA.Value = int32(arg)
			at += 2
		case op&0xc0 == frame.DW_CFA_offset && arg < 0x80 && smallAlign:
			row.set(uint64(op&0x3f), Rule{Kind: AtOffset, Value: int32(arg) * int32(dataAlign)})
			at += 2
		case op&0xc0 == frame.DW_CFA_restore:
			m.restore(uint64(op & 0x3f))
			at++
		case op == frame.DW_CFA_nop:
			at++
		default:
			m.c.Seek(uint64(at + 1))
			if m.execute(op); m.c.Err() != nil {
				return m.c.Err()
			}
			at = m.c.Off()
		}
	}
	return nil
}

// execute runs one instruction, whose operands are at the cursor.
func (m *Machine) execute(op byte) {
	c := &m.c
	switch op {
	case frame.DW_CFA_set_loc:
		b := m.FDE.section.bases(m.cie)
		b.function = m.FDE.Start
		m.loc = b.pointer(c, m.cie.pointerEnc)
	case frame.DW_CFA_advance_loc1:
		m.loc += uint64(c.U8()) * m.cie.codeAlign
	case frame.DW_CFA_advance_loc2:
		m.loc += uint64(c.U16()) * m.cie.codeAlign
	case frame.DW_CFA_advance_loc4:
		m.loc += uint64(c.U32()) * m.cie.codeAlign
	case cfaMIPSAdvanceLoc8:
		m.loc += c.U64() * m.cie.codeAlign
	case frame.DW_CFA_remember_state:
		if m.depth == maxRemembered {
			c.Fail("remembered states nest deeper than the limit of %d", maxRemembered)
			return
		}
		m.remembered[m.depth] = m.Row
		m.depth++
	case frame.DW_CFA_restore_state:
		if m.depth == 0 {
			c.Fail("no remembered state to restore")
			return
		}
		m.depth--
		m.Row = m.remembered[m.depth]
	case cfaNegateRAState, cfaNegateRAStateWithPC:
		m.Row.Signed = !m.Row.Signed
	case frame.DW_CFA_GNU_args_size:
		c.ULEB()
	case frame.DW_CFA_def_cfa, frame.DW_CFA_def_cfa_sf, frame.DW_CFA_def_cfa_register,
		frame.DW_CFA_def_cfa_offset, frame.DW_CFA_def_cfa_offset_sf, frame.DW_CFA_def_cfa_expression:
		m.defineCFA(op)
	default:
		m.defineRegister(op)
	}
}

func (m *Machine) defineCFA(op byte) {
	c, cfa := &m.c, &m.Row.CFA
	switch op {
	case frame.DW_CFA_def_cfa:
		*cfa = Rule{Kind: InRegister, Reg: m.register(), Value: m.scale(m.unsigned(), 1)}
	case frame.DW_CFA_def_cfa_sf:
		*cfa = Rule{Kind: InRegister, Reg: m.register(), Value: m.scale(c.SLEB(), m.cie.dataAlign)}
	case frame.DW_CFA_def_cfa_expression:
		if cfa.Kind == InRegister {
			m.Row.shadowed = cfa.Value
		}
		cfa.Kind, cfa.Value = IsExpression, m.block()
	case frame.DW_CFA_def_cfa_register:
		// The standard forbids this after an expression, but libgcc goes back to
		// the last offset, and hand-written code (libgcrypt) relies on it.
		if cfa.Kind == IsExpression {
			cfa.Value = m.Row.shadowed
		}
		cfa.Kind, cfa.Reg = InRegister, m.register()
	case frame.DW_CFA_def_cfa_offset:
		m.setCFAOffset(m.scale(m.unsigned(), 1))
	case frame.DW_CFA_def_cfa_offset_sf:
		m.setCFAOffset(m.scale(c.SLEB(), m.cie.dataAlign))
	}
}

func (m *Machine) setCFAOffset(off int32) {
	if m.Row.CFA.Kind == IsExpression {
		m.Row.shadowed = off
	} else {
		m.Row.CFA.Value = off
	}
}

func (m *Machine) defineRegister(op byte) {
	c, align := &m.c, m.cie.dataAlign
	var reg uint64
	if op&0xc0 == frame.DW_CFA_offset {
		op, reg = frame.DW_CFA_offset_extended, uint64(op&0x3f)
	} else if op <= frame.DW_CFA_val_expression || op == cfaGNUNegativeOffsetExtended {
		reg = c.ULEB()
	}
	var rule Rule
	switch op {
	case frame.DW_CFA_offset_extended:
		rule = Rule{Kind: AtOffset, Value: m.scale(m.unsigned(), align)}
	case frame.DW_CFA_offset_extended_sf:
		rule = Rule{Kind: AtOffset, Value: m.scale(c.SLEB(), align)}
	case cfaGNUNegativeOffsetExtended:
		rule = Rule{Kind: AtOffset, Value: m.scale(-m.unsigned(), align)}
	case frame.DW_CFA_val_offset:
		rule = Rule{Kind: IsOffset, Value: m.scale(m.unsigned(), align)}
	case frame.DW_CFA_val_offset_sf:
		rule = Rule{Kind: IsOffset, Value: m.scale(c.SLEB(), align)}
	case frame.DW_CFA_register:
		rule = Rule{Kind: InRegister, Reg: m.register()}
	case frame.DW_CFA_expression:
		rule = Rule{Kind: AtExpression, Value: m.block()}
	case frame.DW_CFA_val_expression:
		rule = Rule{Kind: IsExpression, Value: m.block()}
		// libgcc's unwinder says "signed" with an expression; stripping an
		// address that is not signed does no harm.
		m.Row.Signed = m.Row.Signed || reg == raSignState
	case frame.DW_CFA_undefined:
		rule.Kind = Undefined
	case frame.DW_CFA_same_value:
	case frame.DW_CFA_restore_extended:
		m.restore(reg)
		return
	default:
		c.Fail("unknown opcode %#x", op)
	}
	m.Row.set(reg, rule)
}

func (m *Machine) restore(reg uint64) {
	if reg < NumRegs {
		m.Row.set(reg, m.initial.Rule(uint8(reg)))
	}
}

// register reads a register number. Those that we do not track become one
// that never has a value.
func (m *Machine) register() uint8 { return uint8(min(m.c.ULEB(), NumRegs)) }

// unsigned reads an offset. Assemblers write a negative one, which the format
// does not allow, as its 64-bit two's complement.
func (m *Machine) unsigned() int64 { return int64(m.c.ULEB()) }

func (m *Machine) scale(n, factor int64) int32 {
	product := n * factor
	if n != int64(int32(n)) || factor != int64(int32(factor)) || product != int64(int32(product)) {
		m.c.Fail("offset %d times %d is over the limit of 2 GiB", n, factor)
	}
	return int32(product)
}

// block steps over an expression, and returns its place relative to the FDE's
// CIE, which precedes it in real files by less than 2 GiB.
func (m *Machine) block() int32 {
	at := m.scale(int64(m.c.Off()-m.FDE.cie), 1)
	skipBlock(&m.c)
	return at
}
