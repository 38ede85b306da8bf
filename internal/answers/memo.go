package answers

// memoLimit bounds a Memo, which beyond it forgets old values. That costs only time.
const memoLimit = 1 << 18

// Memo holds a value for each ID. The zero Memo is empty, and it grows with the IDs
// that it is asked for. It is for one goroutine at a time.
type Memo[V any] struct {
	slots []memoSlot[V]
	added int // since it last grew
	spare V   // for the zero ID
}

type memoSlot[V any] struct {
	id    ID
	value V
}

// At returns the place of id's value, which is good until the next call. If known is
// false the caller must fill it; it then holds an old value, whose buffers can be reused.
func (m *Memo[V]) At(id ID) (value *V, known bool) {
	if id == 0 {
		return &m.spare, false
	}
	if value := m.Find(id); value != nil {
		return value, true
	}
	return m.add(id), false
}

// Find is At for a value that is known, and otherwise returns nil. It is inlined.
func (m *Memo[V]) Find(id ID) *V {
	if id != 0 && len(m.slots) > 0 {
		if s := m.slot(id); s.id == id {
			return &s.value
		}
	}
	return nil
}

// slot needs no hash, since IDs are given out in order.
func (m *Memo[V]) slot(id ID) *memoSlot[V] {
	const variantStep = 0x9e3779b1
	return &m.slots[(id+id/variantBit*variantStep)&ID(len(m.slots)-1)]
}

func (m *Memo[V]) add(id ID) *V {
	if m.added >= len(m.slots)*7/8 && len(m.slots) < memoLimit {
		old := m.slots
		m.slots, m.added = make([]memoSlot[V], min(max(4*len(old), 16), memoLimit)), 0
		for i := range old {
			if old[i].id != 0 {
				*m.slot(old[i].id) = old[i]
			}
		}
	}
	m.added++
	s := m.slot(id)
	s.id = id
	return &s.value
}
