package unwind

// virtualAddressBits lists the sizes of user space that arm64 Linux can be built
// for, the usual one first. A signature fills the bits above.
var virtualAddressBits = [...]uint{48, 52, 47, 42, 39, 36}

// stripSignature takes the pointer authentication code off an arm64 return
// address. No recording says how wide it is, so the width that leads to code is
// taken.
func (w *Walker) stripSignature(ra uint64) uint64 {
	if w.regs.Arch != ARM64 {
		return ra
	}
	for _, n := range virtualAddressBits {
		if addr := ra & (1<<n - 1); w.codeAt(addr-1) != nil {
			return addr
		}
	}
	return ra & (1<<virtualAddressBits[0] - 1)
}
