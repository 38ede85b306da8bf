package chunked

// Table is make for a hash table, whose slots are read before they are written. It
// writes them all once. Otherwise the kernel would first lend each fresh page as the
// zero page, and then interrupt every core of the process to take it back, which is a
// twentieth of a short replay.
func Table[T any](n int) []T {
	slots := make([]T, n)
	clear(slots)
	return slots
}
