package dwarf

import (
	"slices"
	"unsafe"

	"github.com/symreplay/symreplay/internal/cursor"
)

// A tag is a kind of entry, as far as this package tells them apart.
type tag uint8

const (
	tagOther tag = iota
	tagUnit      // one that can hold code
	tagNamespace
	tagType
	tagFunction
	tagInlined
	tagBlock
)

func tagOf(code uint64) tag {
	switch code {
	case 0x11, 0x4a: // compile_unit, skeleton_unit
		return tagUnit
	case 0x39, 0x1e: // namespace, module
		return tagNamespace
	case 0x02, 0x04, 0x13, 0x17, 0x38: // class, enumeration, structure, union, interface
		return tagType
	case 0x2e:
		return tagFunction
	case 0x1d:
		return tagInlined
	case 0x0b, 0x22, 0x25, 0x32: // lexical_block, with_stmt, catch_block, try_block
		return tagBlock
	}
	return tagOther
}

// An attr is one of the attributes that this package reads.
type attr uint8

const (
	attrOther attr = iota
	attrSibling
	attrName
	attrLinkageName
	attrLowPC
	attrHighPC
	attrRanges
	attrOrigin
	attrSpecification
	attrCallFile
	attrCallLine
	attrCallColumn
	attrStmtList
	attrCompDir
	attrLanguage
	attrStrOffsetsBase
	attrAddrBase
	attrRnglistsBase
	numAttrs
)

// standardAttrs is indexed by DW_AT_ number (7.5.4).
var standardAttrs = [...]attr{
	0x01: attrSibling, 0x03: attrName, 0x10: attrStmtList, 0x11: attrLowPC, 0x12: attrHighPC,
	0x13: attrLanguage, 0x1b: attrCompDir, 0x31: attrOrigin, 0x47: attrSpecification, 0x55: attrRanges,
	0x57: attrCallColumn, 0x58: attrCallFile, 0x59: attrCallLine, 0x6e: attrLinkageName,
	0x72: attrStrOffsetsBase, 0x73: attrAddrBase, 0x74: attrRnglistsBase,
}

func attrOf(code uint64) attr {
	switch {
	case code < uint64(len(standardAttrs)):
		return standardAttrs[code]
	case code == 0x2007: // DW_AT_MIPS_linkage_name
		return attrLinkageName
	case code == 0x2133: // DW_AT_GNU_addr_base
		return attrAddrBase
	}
	return attrOther
}

const (
	maxAttrs      = 256 // of one abbreviation; compilers stay under 30
	maxAbbrevSize = 16 * maxAttrs
)

// An attrSpec is one step in reading an entry. Attributes that are of no
// interest and have a fixed size get no step of their own.
type attrSpec struct {
	gap      uint16 // bytes to pass before the value
	attr     attr
	form     form
	size     int8
	constant uint32 // of formImplicitConst
}

// An abbrev is the layout of a kind of entry (7.5.3), compiled for skipping.
type abbrev struct {
	first    uint32 // its steps are specs[first:][:count]
	count    uint16
	tail     uint16 // bytes after the last step
	size     int16  // of all the attributes, or variable
	tag      tag
	children bool
	hasCode  bool // it has DW_AT_low_pc or DW_AT_ranges
	sibling  bool
	// siblingLast says that the last four bytes are DW_AT_sibling, as with GCC.
	siblingLast bool
}

type abbrevTable struct {
	dense  []abbrev          // those with the codes 1, 2, 3 and so on
	sparse map[uint64]abbrev // any others
	specs  []attrSpec
	err    error
}

type abbrevKey struct {
	off uint64
	enc encoding
}

// abbrevTable returns the table at an offset, which many units may share.
func (f *file) abbrevTable(off uint64, enc encoding) *abbrevTable {
	key := abbrevKey{off, enc}
	if t := f.abbrevTables[key]; t != nil {
		return t
	}
	room := &f.d.scratch
	t := &abbrevTable{dense: room.abbrevs[:0], specs: room.attrs[:0]}
	c := f.abbrev.at(off, maxAbbrevSize)
	for t.err == nil && (c.Len() > 0 || !c.OK()) {
		start := c.Off()
		code := c.ULEB()
		if t.err = c.Err(); code == 0 {
			break
		}
		a := t.parse(&c, enc)
		if t.err = c.Err(); t.err == nil {
			t.add(code, a)
			t.err = f.d.spend(tableCost * (c.Off() - start))
		}
		f.abbrev.refill(&c, maxAbbrevSize)
	}
	room.abbrevs, room.attrs = t.dense, t.specs
	t.dense, t.specs = slices.Clone(t.dense), slices.Clone(t.specs)
	f.d.hold((len(t.dense)+2*len(t.sparse))*int(unsafe.Sizeof(abbrev{})) + len(t.specs)*int(unsafe.Sizeof(attrSpec{})))
	f.abbrevTables[key] = t
	return t
}

func (t *abbrevTable) add(code uint64, a abbrev) {
	if code == uint64(len(t.dense))+1 {
		t.dense = append(t.dense, a)
		return
	}
	if t.sparse == nil {
		t.sparse = map[uint64]abbrev{}
	}
	t.sparse[code] = a
}

func (t *abbrevTable) parse(c *cursor.Cursor, enc encoding) abbrev {
	a := abbrev{first: uint32(len(t.specs)), tag: tagOf(c.ULEB()), children: c.U8() != 0}
	fixed := true
	for range maxAttrs {
		name, code := c.ULEB(), c.ULEB()
		if name == 0 && code == 0 {
			if !fixed {
				a.size = variable
			}
			return a
		}
		s := attrSpec{gap: a.tail, attr: attrOf(name), form: formOf(code)}
		if s.size = enc.size(s.form); s.form == formImplicitConst {
			s.constant = uint32(c.SLEB())
		}
		fixed = fixed && s.size != variable
		a.size += int16(s.size)
		a.hasCode = a.hasCode || s.attr == attrLowPC || s.attr == attrRanges
		a.sibling = a.sibling || s.attr == attrSibling
		a.siblingLast = s.attr == attrSibling && s.form == formRef4
		if s.attr == attrOther && s.size != variable {
			a.tail += uint16(s.size)
			continue
		}
		t.specs = append(t.specs, s)
		a.count, a.tail = a.count+1, 0
	}
	c.Fail("an abbreviation passes the limit of %d attributes", maxAttrs)
	return a
}
