package codemap

// Forget drops the lifetimes that were over by the given time, so that a Map which
// is fed for weeks does not grow for ever. Lookups at that time or later are
// unchanged; earlier ones find only code that outlived it.
//
// It costs O(n), and frees memory once a quarter of the lifetimes can go.
func (m *Map[T]) Forget(before Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if before == 0 {
		return
	}
	// Lifetimes that are still there may yet die before a moment in the future.
	m.horizon = max(m.horizon, min(before, m.now)+1)
	var gone uint32
	for id := range m.lifetimes.Len() {
		if m.forgotten(id) {
			gone++
		}
	}
	if gone > m.lifetimes.Len()/4 {
		m.heap = m.survivors()
	}
}

// survivors returns a copy of the heap without its forgotten lifetimes.
func (h *heap[T]) survivors() heap[T] {
	fresh := heap[T]{now: h.now, horizon: h.horizon}
	renumbered := make([]lifetimeID, h.lifetimes.Len())
	for id := range h.lifetimes.Len() {
		renumbered[id] = none
		if !h.forgotten(id) {
			renumbered[id] = fresh.lifetimes.Append(*h.lifetimes.At(id))
		}
	}
	for id := range fresh.lifetimes.Len() {
		s := fresh.lifetimes.At(id)
		for _, link := range []*lifetimeID{&s.prev, &s.next} {
			if *link != none {
				*link = renumbered[*link]
			}
		}
		fresh.file(id)
	}
	return fresh
}
