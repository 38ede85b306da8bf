package dwarf

import (
	"bytes"
	"errors"
	"fmt"
)

// maxText is the length beyond which a name or a path counts as absent.
const maxText = 64 << 10

// errNoAlt says that a value is in dwz's second file, which was not found. That
// is no damage, and whoever looked for the file has said so.
var errNoAlt = errors.New("the supplementary file is missing")

// indexed returns an element of the array of numbers that starts at base.
func (s *section) indexed(base, index uint64, size uint8) (uint64, error) {
	const limit = 1 << 56 // keeps the offset from wrapping round
	c := s.at(min(base, limit)+min(index, limit)*uint64(size), 8)
	return c.Uint(int(size)), c.Err()
}

// address resolves a value of the address class.
func (u *unit) address(f form, v uint64) (uint64, error) {
	switch {
	case f == formAddr:
		return v, nil
	case f == formAddrxOffset:
		addr, err := u.addr.indexed(u.addrBase, v>>32, u.enc.addrSize)
		if err != nil || !u.d.isCode(addr) {
			return addr, err // an offset could move discarded code onto live code
		}
		return addr + v&(1<<32-1), nil
	case f.isAddress():
		return u.addr.indexed(u.addrBase, v, u.enc.addrSize)
	}
	return 0, fmt.Errorf("an address has the form %#x", f)
}

// text resolves a value of the string class. The result is borrowed. A
// formString lies in the section inline.
func (u *unit) text(f form, v uint64, inline *section) ([]byte, error) {
	switch f {
	case 0:
		return nil, nil
	case formString:
		return inline.text(v)
	case formStrp:
		return u.str.text(v)
	case formLineStrp:
		return u.lineStr.text(v)
	case formStrpSup:
		if u.d.alt == nil {
			return nil, errNoAlt
		}
		return u.d.alt.str.text(v)
	case formStrx, formStrx1, formStrx2, formStrx3, formStrx4:
		off, err := u.strOffsets.indexed(u.strBase, v, u.enc.offsetSize)
		if err != nil {
			return nil, err
		}
		return u.str.text(off)
	}
	return nil, fmt.Errorf("a string has the form %#x", f)
}

func (s *section) text(off uint64) ([]byte, error) {
	c := s.at(off, maxText)
	rest := c.Rest()
	if n := bytes.IndexByte(rest[:min(len(rest), maxText)], 0); n >= 0 {
		return rest[:n], nil
	}
	if len(rest) < maxText {
		c.Fail("cut short inside a string")
	}
	return nil, c.Err()
}

// A ref is the place of an entry.
type ref struct {
	*unit
	pos int
}

// follow resolves a value of the reference class.
func (u *unit) follow(f form, v uint64) (ref, error) {
	target := u.file
	switch {
	case f.isLocalRef():
		v += uint64(u.off)
		if !u.holds(v) {
			return ref{}, fmt.Errorf("a reference to offset %#x of .debug_info leaves its unit", v)
		}
	case f == formRefAlt, f == formRefSup4, f == formRefSup8:
		target = u.d.alt
		if target == nil {
			return ref{}, errNoAlt
		}
	case f == formRefSig8:
		return u.followSignature(v)
	case f != formRefAddr, u.isPackage:
		return ref{}, fmt.Errorf("a reference has the form %#x", f)
	}
	if target == u.file && u.holds(v) {
		return ref{u, int(v)}, nil
	}
	holder, err := target.unitHolding(v)
	return ref{holder, int(v)}, err
}
