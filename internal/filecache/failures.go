package filecache

import "time"

// failures remembers why keys could not be loaded, in a bounded share of the budget.
type failures[K comparable] struct {
	byKey        map[K]failure
	bytes, limit int64
}

type failure struct {
	err     error
	expires time.Time
	size    int64
}

func newFailures[K comparable](budget int64) failures[K] {
	return failures[K]{byKey: map[K]failure{}, limit: min(max(budget/32, 64<<10), 64<<20)}
}

func (f *failures[K]) get(key K) error {
	if known, ok := f.byKey[key]; ok && time.Until(known.expires) > 0 {
		return known.err
	}
	return nil
}

func (f *failures[K]) add(key K, err error, ttl time.Duration) {
	const overhead = 512
	if f.bytes > f.limit {
		f.forget(func(k K) bool { return f.get(k) == nil })
		f.forget(func(K) bool { return f.bytes > f.limit/2 })
	}
	// The message counts twice, as it repeats what the key holds.
	size := overhead + 2*int64(len(err.Error()))
	f.bytes += size - f.byKey[key].size
	f.byKey[key] = failure{err, time.Now().Add(ttl), size}
}

func (f *failures[K]) forget(match func(K) bool) {
	for key, known := range f.byKey {
		if match(key) {
			f.bytes -= known.size
			delete(f.byKey, key)
		}
	}
}
