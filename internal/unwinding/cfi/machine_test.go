package cfi

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func find(t *testing.T, in *Info, addr uint64) *Machine {
	t.Helper()
	m := new(Machine)
	found, err := m.Find(in, addr)
	require.NoError(t, err)
	require.True(t, found)
	return m
}

func TestOpcodes(t *testing.T) {
	cfa := func(reg uint8, off int32) Rule { return Rule{InRegister, reg, off} }
	at := func(off int32) Rule { return Rule{Kind: AtOffset, Value: off} }
	for name, c := range map[string]struct {
		program []byte
		pc      uint64
		cfa, r3 Rule
	}{
		"none":                  {nil, 0, cfa(7, 8), Rule{}},
		"before an advance":     {[]byte{0x42, 0x0e, 16}, 1, cfa(7, 8), Rule{}},
		"at an advance":         {[]byte{0x42, 0x0e, 16}, 2, cfa(7, 16), Rule{}},
		"advances in a row":     {[]byte{0x41, 0x40, 0x41, 0x0e, 16, 0x41, 0x0e, 24}, 2, cfa(7, 16), Rule{}},
		"advance_loc1":          {[]byte{0x02, 200, 0x0e, 16, 0x02, 1, 0x0e, 24}, 200, cfa(7, 16), Rule{}},
		"advance_loc2":          {[]byte{0x03, 9, 0, 0x0e, 16, 0x03, 0, 1, 0x0e, 24}, 255, cfa(7, 16), Rule{}},
		"advance_loc4":          {[]byte{0x04, 9, 0, 0, 0, 0x0e, 16}, 8, cfa(7, 8), Rule{}},
		"def_cfa":               {[]byte{0x0c, 6, 16}, 0, cfa(6, 16), Rule{}},
		"def_cfa, large":        {[]byte{0x0c, 6, 0x80, 1}, 0, cfa(6, 128), Rule{}},
		"def_cfa_sf":            {[]byte{0x12, 6, 0x7e}, 0, cfa(6, 16), Rule{}},
		"def_cfa_register":      {[]byte{0x0d, 6}, 0, cfa(6, 8), Rule{}},
		"def_cfa_offset, large": {[]byte{0x0e, 0x88, 0x27}, 0, cfa(7, 5000), Rule{}},
		"def_cfa_offset, huge":  {[]byte{0x0e, 0x80, 0x80, 1}, 0, cfa(7, 16384), Rule{}},
		"def_cfa_offset_sf":     {[]byte{0x13, 0x7c}, 0, cfa(7, 32), Rule{}},
		"back from expression":  {[]byte{0x0e, 24, 0x0f, 1, 0x30, 0x0d, 6}, 0, cfa(6, 24), Rule{}},
		"offset":                {[]byte{0x83, 2}, 0, cfa(7, 8), at(-16)},
		"offset, large":         {[]byte{0x83, 0x80, 1}, 0, cfa(7, 8), at(-1024)},
		"offset_extended":       {[]byte{0x05, 3, 2}, 0, cfa(7, 8), at(-16)},
		"offset_extended_sf":    {[]byte{0x11, 3, 0x7e}, 0, cfa(7, 8), at(16)},
		"GNU negative offset":   {[]byte{0x2f, 3, 2}, 0, cfa(7, 8), at(16)},
		"val_offset":            {[]byte{0x14, 3, 2}, 0, cfa(7, 8), Rule{Kind: IsOffset, Value: -16}},
		"val_offset_sf":         {[]byte{0x15, 3, 0x7e}, 0, cfa(7, 8), Rule{Kind: IsOffset, Value: 16}},
		"register":              {[]byte{0x09, 3, 5}, 0, cfa(7, 8), Rule{Kind: InRegister, Reg: 5}},
		"undefined":             {[]byte{0x07, 3}, 0, cfa(7, 8), Rule{Kind: Undefined}},
		"same_value":            {[]byte{0x83, 2, 0x08, 3}, 0, cfa(7, 8), Rule{}},
		"restore":               {[]byte{0x83, 2, 0x90, 5, 0xc3, 0xd0}, 0, cfa(7, 8), Rule{}},
		"restore_extended":      {[]byte{0x83, 2, 0x07, 16, 0x06, 3, 0x06, 16}, 0, cfa(7, 8), Rule{}},
		"remembered state":      {[]byte{0x0e, 32, 0x83, 2, 0x0a, 0x0e, 8, 0xc3, 0x0a, 0x0b, 0x0b}, 0, cfa(7, 32), at(-16)},
		"args_size and nop":     {[]byte{0x2e, 8, 0, 0x2e, 0x80, 1, 0x83, 2}, 0, cfa(7, 8), at(-16)},
		"vector registers":      {[]byte{0x05, 72, 2, 0x10, 73, 1, 0x30, 0x06, 72}, 0, cfa(7, 8), Rule{}},
	} {
		t.Run(name, func(t *testing.T) {
			row := find(t, usualLayout.with(c.program...), testFunction+c.pc).Row
			assert.Equal(t, c.cfa, row.CFA)
			assert.Equal(t, c.r3, row.Rule(3))
			assert.Equal(t, at(-8), row.Rule(row.ReturnReg), "the CIE's rule")
		})
	}
}

func TestSetLoc(t *testing.T) {
	in := layout{debug: true, version: 1, addrSize: 4}.with(0x01, 0x20, 0x10, 0, 0, 0x0e, 16)
	assert.EqualValues(t, 8, find(t, in, 0x101f).Row.CFA.Value)
	assert.EqualValues(t, 16, find(t, in, 0x1020).Row.CFA.Value)
}

func TestSigningOpcodesAreSteppedOver(t *testing.T) {
	// negate_ra_state, with_pc, and set_ra_state with operands that read as opcodes
	in := usualLayout.with(0x2d, 0x2c, 0x2b, 0x3f, 0x7c, 0x41, 0x0e, 32)
	m := find(t, in, testFunction)
	assert.EqualValues(t, testFunction+1, m.Until)
	assert.EqualValues(t, 32, find(t, in, m.Until).Row.CFA.Value)
}

var layouts = func() map[string]layout {
	all := map[string]layout{
		"no augmentation":    {version: 1},
		"V8":                 {version: 3, aug: "zLR", augData: []byte{peOmit, 0x1b}, enc: 0x1b},
		"personality":        {version: 1, aug: "zPLR", augData: []byte{0x9b, 1, 2, 3, 4, 0x1b, 0x1b}, enc: 0x1b},
		"signal":             {version: 1, aug: "zRS", augData: []byte{0x1b}, enc: 0x1b},
		"second key, tags":   {version: 1, aug: "zBGR", augData: []byte{0x1b}, enc: 0x1b},
		"unknown letter":     {version: 1, aug: "zRX", augData: []byte{0x1b, 9}, enc: 0x1b},
		"64-bit length":      {version: 1, wide: true},
		"32-bit":             {version: 1, addrSize: 4, aug: "zR", augData: []byte{0x1b}, enc: 0x1b},
		"big-endian":         {version: 1, bigEndian: true, aug: "zR", augData: []byte{0x1b}, enc: 0x1b},
		"debug_frame":        {version: 1, debug: true},
		"debug_frame 4":      {version: 4, debug: true, addrSize: 4},
		"debug_frame 64-bit": {version: 4, debug: true, wide: true, bigEndian: true},
	}
	for name, enc := range map[string]byte{
		"uleb": 0x01, "udata2": 0x02, "udata4": 0x03, "udata8": 0x04, "pcrel sleb": 0x19, "pcrel sdata2": 0x1a,
		"pcrel sdata8": 0x1c, "pcrel absptr": 0x10, "textrel": 0x23, "datarel": 0x33, "aligned": 0x50,
	} {
		all[name] = layout{version: 1, aug: "zR", augData: []byte{enc}, enc: enc}
	}
	return all
}()

func TestLayouts(t *testing.T) {
	for name, l := range layouts {
		t.Run(name, func(t *testing.T) {
			in := l.with(append(l.number([]byte{0x03}, 2, 4), 0x0e, 16)...)
			m := find(t, in, testFunction+4)
			assert.Equal(t, [2]uint64{testFunction, testFunction + 256}, [2]uint64{m.FDE.Start, m.FDE.End})
			assert.Equal(t, Rule{InRegister, 7, 16}, m.Row.CFA)
			assert.Equal(t, name == "signal", m.Row.Signal)
			for _, outside := range []uint64{testFunction - 1, testFunction + 256} {
				found, err := m.Find(in, outside)
				assert.NoError(t, err)
				assert.False(t, found)
			}
		})
	}
}

func TestIndirectPointer(t *testing.T) {
	in := layout{version: 1, aug: "zR", augData: []byte{0x9b}, enc: 0x9b}.with()
	s, _ := in.sources[0]()
	s.load = func(addr uint64) (uint64, bool) { return 0x5000, addr == testFunction }
	assert.EqualValues(t, 0x5000, find(t, in, 0x5001).FDE.Start)
}

func TestDamage(t *testing.T) {
	for want, in := range map[string]*Info{
		"unknown opcode 0x3f":         usualLayout.with(0x3f),
		"no remembered state":         usualLayout.with(0x0b),
		"deeper than the limit of 32": usualLayout.with(bytes.Repeat([]byte{0x0a}, 33)...),
		"over the limit of 2 GiB":     usualLayout.with(0x0e, 0xff, 0xff, 0xff, 0xff, 0x7f),
		"over the limit of 4194304":   usualLayout.with(make([]byte, maxFDESize)...),
		"cut short":                   usualLayout.with(0x0f, 100),
		"unknown CIE version 9":       layout{version: 9}.with(),
		`unknown augmentation "X"`:    layout{version: 1, aug: "X"}.with(),
		"augmentation data":           layout{version: 1, aug: "zR"}.with(),
		"unknown pointer encoding":    layout{version: 1, aug: "zR", augData: []byte{0x63}, enc: 3}.with(),
		"runs past the section's end": usualLayout.info(usualLayout.bytes()[:30]),
	} {
		found, err := new(Machine).Find(in, testFunction)
		assert.False(t, found)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, ".eh_frame, offset 0x")
	}
}

func TestDamagedEntryLeavesOthers(t *testing.T) {
	bad := layout{version: 9}.bytes()
	in := layout{}.info(append(bad, layout{version: 1}.bytes(0x0e, 16)...))
	assert.EqualValues(t, 16, find(t, in, testFunction).Row.CFA.Value)
	assert.ErrorContains(t, in.Err(), "unknown CIE version")
}

func FuzzSection(f *testing.F) {
	for _, l := range layouts {
		f.Add(l.bytes(0x41, 0x0f, 3, 0x77, 8, 0x06, 0x0a, 0x10, 3, 2, 0x31, 0x22, 0x41, 0x0b), l.debug, l.bigEndian, l.addrSize == 4)
	}
	f.Fuzz(func(t *testing.T, data []byte, debug, bigEndian, narrow bool) {
		l := layout{debug: debug, bigEndian: bigEndian}
		if narrow {
			l.addrSize = 4
		}
		exercise(t, l.info(data))
	})
}

// exercise finds a row in every entry, and evaluates its expressions.
func exercise(t *testing.T, in *Info) (rows int) {
	var m Machine
	for start, end := range in.Ranges() {
		addr := start + (end-start)/2
		if found, _ := m.Find(in, addr); !found {
			continue
		}
		rows++
		require.True(t, m.FDE.Start <= addr && addr < m.FDE.End)
		for _, rule := range []Rule{m.Row.CFA, m.Row.Rule(3)} {
			if rule.Kind == AtExpression || rule.Kind == IsExpression {
				_, _ = m.Evaluate(rule, testContext{}, 1)
			}
		}
	}
	return rows
}
