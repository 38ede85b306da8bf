package cfi

import "github.com/go-delve/delve/pkg/dwarf/frame"

// Vendor opcodes that Delve has no name for.
const (
	cfaMIPSAdvanceLoc8           = 0x1d
	cfaSetRAState                = 0x2b
	cfaNegateRAStateWithPC       = 0x2c
	cfaNegateRAState             = 0x2d
	cfaGNUNegativeOffsetExtended = 0x2f
)

// execute runs one instruction, whose operands are at the cursor.
func (m *Machine) execute(op byte) {
	c := &m.c
	switch op {
	case frame.DW_CFA_set_loc:
		b := m.FDE.section.bases(m.cie)
		b.function = m.FDE.Start
		m.loc = b.pointer(c, m.cie.pointerEnc) + m.FDE.section.shift
	case frame.DW_CFA_advance_loc1:
		m.loc += uint64(c.U8()) * m.cie.codeAlign
	case frame.DW_CFA_advance_loc2:
		m.loc += uint64(c.U16()) * m.cie.codeAlign
	case frame.DW_CFA_advance_loc4:
		m.loc += uint64(c.U32()) * m.cie.codeAlign
	case cfaMIPSAdvanceLoc8:
		m.loc += c.U64() * m.cie.codeAlign
	case frame.DW_CFA_remember_state: // These two come here only if run could not do them.
		c.Fail("remembered states nest deeper than the limit of %d", maxRemembered)
	case frame.DW_CFA_restore_state:
		c.Fail("no remembered state to restore")
	case cfaNegateRAState, cfaNegateRAStateWithPC:
		// A walk strips every return address, so it need not know which are signed.
	case cfaSetRAState:
		c.ULEB()
		c.SLEB()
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
