package dwarf

import "fmt"

// A unitKey names a type unit by its signature, or a split unit by its DWO ID.
type unitKey struct {
	id     uint64
	isType bool
}

// followSignature returns the type that a type unit describes (3.1.4).
func (u *unit) followSignature(signature uint64) (ref, error) {
	t, err := u.whole.unitByKey(unitKey{signature, true})
	switch {
	case err != nil:
		return ref{}, err
	case t == nil:
		return ref{}, fmt.Errorf("no readable type unit has the signature %#x", signature)
	case !t.holds(uint64(t.off) + t.typeOff):
		return ref{}, fmt.Errorf("the type with the signature %#x lies outside its unit", signature)
	}
	return ref{t, t.off + int(t.typeOff)}, nil
}

// unitByKey returns the open unit that has a key, or nil.
func (f *file) unitByKey(key unitKey) (*unit, error) {
	f.d.keying.Lock()
	defer f.d.keying.Unlock()
	if f.isPackage {
		return f.unitInPackage(key)
	}
	if f.keyed == nil {
		f.keyUnits()
	}
	if u := f.keyed[key]; u != nil && u.open() {
		return u, nil
	}
	return nil, nil
}

func (f *file) keyUnits() {
	f.keyed = map[unitKey]*unit{}
	for _, part := range f.parts() {
		for _, u := range part.unitsFrom(0) {
			// Before DWARF 5, a DWO ID is an attribute of the root entry.
			if u.isType || f.isSplit && u.open() {
				f.keyed[u.unitKey] = u
			}
		}
	}
	f.d.hold(32 * len(f.keyed))
}
