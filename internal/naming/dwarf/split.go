package dwarf

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"

	"github.com/symreplay/symreplay/internal/object"
)

// entries returns the unit that describes u's functions. That is u itself,
// unless u is the skeleton that -gsplit-dwarf leaves (3.1.2). It returns nil if
// the rest is missing: a line would then mislead, since it may belong to an
// inlined function.
func (u *unit) entries() *unit {
	if !u.open() || u.dwoNameForm == 0 {
		return u
	}
	u.made.split.do(func() { u.split = u.findSplit() })
	if u.split == nil && u.hasChildren {
		return u // clang's -fsplit-dwarf-inlining keeps the inlined calls here
	}
	return u.split
}

func (u *unit) findSplit() *unit {
	name, err := u.text(u.dwoNameForm, u.dwoName, u.info)
	if err != nil {
		u.damaged(err)
		return nil
	}
	work, _ := u.text(u.compDirForm, u.compDir, u.info) // the search can do without
	dwo := string(name)
	if !isAbsolute(dwo) {
		dwo = join(string(work), dwo)
	}
	u.d.splitting.Lock()
	defer u.d.splitting.Unlock()
	cause := "is missing, and no .dwp file has its unit"
	for f := range u.d.splitFiles("", dwo, string(name), path.Base(dwo)) {
		split, err := f.unitByKey(u.unitKey)
		if split != nil && split.skeleton == nil {
			split.attach(u)
			return split
		}
		if err != nil {
			f.report(err)
		}
		if !f.isPackage {
			cause = "is damaged or of another build"
		}
	}
	if !u.hasChildren {
		u.report(fmt.Errorf("no lines for the code of %q: that file of split DWARF %s", path.Clean(dwo), cause))
	}
	return nil
}

// splitFiles yields the files that are found at some paths. The empty path stands
// for the package.
func (d *Data) splitFiles(paths ...string) iter.Seq[*file] {
	return func(yield func(*file) bool) {
		for _, p := range paths {
			f, sought := d.split[p]
			if !sought {
				f = d.openSplit(p)
				d.split[p] = f
			}
			if f != nil && !yield(f) {
				return
			}
		}
	}
}

func (d *Data) openSplit(path string) *file {
	var o *object.Object
	var err error
	switch {
	case !d.fits(0):
	case path == "" && d.config.Package != nil:
		o, err = d.config.Package()
	case path != "" && d.config.Split != nil:
		o, err = d.config.Split(path)
	}
	d.hold(len(path) + 32)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		d.main.report(err)
	}
	if o == nil {
		return nil
	}
	if path != "" {
		d.holdInflated(len(o.Bytes))
	}
	return d.newFile(o, true)
}

// attach gives a split unit what it inherits from its skeleton (3.1.3).
func (u *unit) attach(skeleton *unit) {
	u.skeleton, u.base, u.addrBase = skeleton, skeleton.base, skeleton.addrBase
	switch {
	case u.enc.version < 5:
		u.rangesBase = skeleton.splitRangesBase
	case u.rnglists == skeleton.rnglists: // as before GCC 11
		u.rnglistsBase = skeleton.rnglistsBase
	}
}

// setSplitBases sets the bases that a split unit does not state: each follows
// the header of the unit's own part of a section.
func (u *unit) setSplitBases() {
	u.strBase = u.contribution.strOffsets
	if u.enc.version >= 5 {
		length := uint64(2*u.enc.offsetSize - 4) // the size of an initial length
		u.strBase += length + 4
		u.rangesBase, u.rnglistsBase = u.contribution.rnglists, u.contribution.rnglists+length+8
	}
}
