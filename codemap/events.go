package codemap

import (
	"cmp"
	"errors"
	"math"
)

// An event that returns one of these errors has changed nothing.
var (
	// ErrNoCode says that no code started at the event's address at its time.
	ErrNoCode = errors.New("no code starts at that address at that time")
	// ErrRange says that the code is too large, or would wrap around.
	ErrRange = errors.New("code is past the limit of 4 GiB, or past the end of the address space")
	// ErrFull says that the Map is at its limit of events. Forget makes room.
	ErrFull = errors.New("code map is at its limit of 2^30 events")
)

// Load records that code of the given size appeared at addr at time t. It ends
// all code that it overlaps. Code of size 0 covers nothing and ends nothing.
// An event costs O(log n), plus the same for each piece of code that it ends.
func (m *Map[T]) Load(t Time, addr, size uint64, value T) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.admit(addr, size); err != nil || size == 0 {
		return err
	}
	m.create(min(t, latest), addr, size, value, loaded)
	return nil
}

// Move records that the code which starts at from went to the address to, with
// its size and value. It ends all code that it overlaps there. If the error is
// ErrNoCode, the caller can record the move with MoveUnknown.
func (m *Map[T]) Move(t Time, from, to uint64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	t = min(t, latest)
	id, ok := m.startingAt(from, t)
	if !ok {
		return ErrNoCode
	}
	if err := m.admit(to, uint64(m.lifetimes.At(id).size)); err != nil {
		return err
	}
	m.succeed(id, t, to, Forever)
	return nil
}

// MoveUnknown records a move of code that was never loaded. The code is Unknown
// at its new address, later moves carry it along, and Identify can name it.
// Whatever it overlaps at either address is ended, having been overwritten.
//
// Give the best size known; 0 counts as 1. The value is a placeholder.
func (m *Map[T]) MoveUnknown(t Time, from, to, size uint64, value T) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	t, size = min(t, latest), max(size, 1)
	if err := m.admit(max(from, to), size); err != nil {
		return err
	}
	m.scratch = m.overlapping(m.scratch[:0], from, from+size, t, t+1)
	for _, id := range m.scratch {
		m.end(id, t)
	}
	m.create(t, to, size, value, unknown)
	return nil
}

// Unload records that the code which starts at addr was freed at time t.
func (m *Map[T]) Unload(t Time, addr uint64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	t = min(t, latest)
	id, ok := m.startingAt(addr, t)
	if !ok {
		return ErrNoCode
	}
	m.end(id, t)
	return nil
}

// Rename records that the code which starts at addr has a new value from time t
// on. Lookups before t still give the old one.
func (m *Map[T]) Rename(t Time, addr uint64, value T) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	t = min(t, latest)
	id, ok := m.startingAt(addr, t)
	if !ok {
		return ErrNoCode
	}
	s := *m.lifetimes.At(id)
	if err := m.admit(addr, uint64(s.size)); err != nil {
		return err
	}
	// A late rename holds for the moves that followed, up to the next rename.
	for id = m.succeed(id, t, addr, s.died); id != none; id = m.lifetimes.At(id).next {
		next := m.lifetimes.At(id)
		if next.renamed && next.born > t {
			break
		}
		next.value, next.origin, next.renamed = value, loaded, next.born == t
	}
	return nil
}

// Identify gives a value to the Unknown code that starts at addr at time t
// (zero means now), for all of its lifetimes, past ones too. They become Inferred.
// A size other than 0 replaces the one that MoveUnknown was given. The error is
// ErrNoCode if the code there is not Unknown.
//
// Call it on evidence about code that exists, such as a snapshot. A plain load
// at the same address is no such evidence: the address may have been reused.
func (m *Map[T]) Identify(t Time, addr, size uint64, value T) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	id, ok := m.startingAt(addr, queryTime(t))
	if !ok || m.lifetimes.At(id).origin != unknown {
		return ErrNoCode
	}
	oldSize := uint64(m.lifetimes.At(id).size)
	size = cmp.Or(size, oldSize)
	var chain []lifetimeID
	for id := range m.chain(id) {
		if s := m.lifetimes.At(id); !fits(s.start, size) {
			return ErrRange
		} else if s.origin == unknown {
			chain = append(chain, id)
		}
	}
	if size != oldSize {
		m.resize(chain, uint32(size))
	}
	for _, id := range chain {
		s := m.lifetimes.At(id)
		s.value, s.origin = value, inferred
	}
	return nil
}

func fits(addr, size uint64) bool { return size <= math.MaxUint32 && addr+size >= addr }

func (h *heap[T]) admit(addr, size uint64) error {
	switch {
	case !fits(addr, size):
		return ErrRange
	case h.lifetimes.Len() >= maxLifetimes:
		return ErrFull
	}
	return nil
}
