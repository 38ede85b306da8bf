package index

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"sync"

	"github.com/symreplay/symreplay/internal/locate"
	"github.com/symreplay/symreplay/internal/naming"
	"github.com/symreplay/symreplay/internal/object"
)

// A Maker is a naming.File that can make its index. It keeps track of the files that
// the DWARF asks for in vain, so that the index can be made again when they arrive.
type Maker struct {
	*naming.File

	found  *locate.Found
	mu     sync.Mutex // guards origin
	origin Origin
}

// NewMaker is naming.New. It takes over found even if it fails.
func NewMaker(found *locate.Found, c naming.Config) (m *Maker, err error) {
	m = &Maker{found: found, origin: originOf(found, c.NoLines)}
	if find := found.Find; find != nil {
		found.Find = func(name string) (*object.Object, error) {
			o, err := find(name)
			m.noteSearch(name, err == nil)
			return o, err
		}
	}
	m.File, err = naming.New(found.Binary, c)
	return m, err
}

func (m *Maker) noteSearch(name string, found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case path.Ext(name) == packageExt:
		// Its name is that of the binary on this host, and it is only a second way
		// to the same units.
		m.origin.Package = m.origin.Package || found
	case !found:
		m.origin.Missing = append(m.origin.Missing, name)
	}
}

func (m *Maker) encodeOrigin() ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	slices.Sort(m.origin.Missing)
	m.origin.Missing = slices.Compact(m.origin.Missing)
	origin := m.origin
	origin.Missing = origin.Missing[:min(len(origin.Missing), maxMissing)]
	return json.Marshal(origin)
}

// Storable reports whether the index would be fit to stand for the build: no source
// has failed that may have had a better file.
func (m *Maker) Storable() bool { return !m.found.Degraded }

// Compare returns more than zero if m's index would name more than one of that
// origin, and less if it would name less. It may search for files.
func (m *Maker) Compare(stored *Origin) int {
	now := originOf(m.found, m.origin.NoLines)
	if now.rank() != stored.rank() || len(stored.Missing) == 0 {
		return cmp.Compare(now.rank(), stored.rank())
	}
	wanted := stored.Missing
	if !stored.Package {
		wanted = append([]string{path.Base(m.found.Main.Path) + packageExt}, wanted...)
	}
	for _, name := range wanted {
		if _, err := m.found.Companion(name); err == nil {
			return 1
		}
	}
	return 0
}

// KeepLayout has the index made from a debug file alone keep the file offsets that an
// earlier one read from the binary. It must come before Make.
func (m *Maker) KeepLayout(stored *Origin) {
	if o := &m.origin; !o.Binary && stored.Offsets == object.OffsetsRead && sameAddresses(o.Segments, stored.Segments) {
		o.Offsets, o.Segments, o.Code = stored.Offsets, stored.Segments, stored.Code
	}
}

// AddKey records an ID that the binary was found by. It must come before Make.
func (m *Maker) AddKey(id string) {
	if id != m.origin.BuildID {
		m.origin.Keys = append(m.origin.Keys, id)
	}
}
