package codemap

// Forget drops the stays that were over by the given time, so that a Map which
// is fed for weeks does not grow for ever. Lookups at that time or later are
// unchanged; earlier ones find only code that outlived it.
//
// It costs O(n), and frees memory once a quarter of the stays can go.
func (m *Map[T]) Forget(before Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if before == 0 {
		return
	}
	// Stays that are still there may yet die before a moment in the future.
	m.horizon = max(m.horizon, min(before, m.now)+1)
	var gone uint32
	for id := range m.stays.Len() {
		if m.forgotten(id) {
			gone++
		}
	}
	if gone > m.stays.Len()/4 {
		m.heap = m.survivors()
	}
}

// survivors returns a copy of the heap without its forgotten stays.
func (h *heap[T]) survivors() heap[T] {
	fresh := heap[T]{now: h.now, horizon: h.horizon}
	renumbered := make([]stayID, h.stays.Len())
	for id := range h.stays.Len() {
		if renumbered[id] = none; !h.forgotten(id) {
			renumbered[id] = fresh.stays.Append(*h.stays.At(id))
		}
	}
	for id := range fresh.stays.Len() {
		s := fresh.stays.At(id)
		for _, link := range []*stayID{&s.prev, &s.next} {
			if *link != none {
				*link = renumbered[*link]
			}
		}
		fresh.file(id)
	}
	return fresh
}
