package armcode

// maxCases bounds the entries read from one switch table.
const maxCases = 1024

// queueOffsets starts a path at each case of a tbb or tbh, whose table follows
// it. No table gives its length, but it ends at the latest where a case begins.
func (e *explorer) queueOffsets(s *state, size uint32) {
	table := s.addr &^ 1
	end := table + maxCases*size
	for at := table; at < end; at += size {
		e.budget--
		half, ok := e.Code.data(at, size)
		target := table + 2*half
		if !ok || target <= at { // padding
			return
		}
		end = min(end, target)
		s.addr, s.it = target|1, 0
		e.queue(&e.now, s)
	}
}

// queueCases starts a path at each case of a switch whose table lies right
// behind its jump, as all compilers put it. The table holds branches,
// addresses, or distances from itself.
func (e *explorer) queueCases(s *state, target value) bool {
	const (
		padding = 8
		reach   = 1 << 20
	)
	table, thumb := uint32(target.Off)&^1, s.addr&1
	if table-s.addr&^1 > padding {
		return false
	}
	found := false
	for at, end := table, table+4*maxCases; at < end; at += 4 {
		e.budget--
		addr, _ := e.Code.data(at, 4)
		switch target.Kind {
		case tableSum:
			addr += table
		case tableSlot:
			in := e.Code.decode(at|thumb, 0)
			if in.op != opBranch || in.length != 4 || in.cond != always {
				return found
			}
			addr = uint32(in.imm)
		}
		if addr-table+reach > 2*reach || !e.Code.Contains(addr) || addr-table <= at-table {
			break
		}
		if addr > table {
			end = min(end, addr&^1)
		}
		s.addr, s.it, found = addr|thumb, 0, true
		e.queue(&e.now, s)
	}
	return found
}

// skipPadding returns the first address from addr on that holds no nop.
func (c *Code) skipPadding(addr uint32) uint32 {
	for range 3 {
		h, _ := c.half(addr &^ 1)
		next, _ := c.half(addr&^1 + 2)
		switch w := h<<16 | next; {
		case addr&1 != 0 && (h == 0xbf00 || h == 0x46c0):
			addr += 2
		case addr&1 != 0 && w == 0xf3af8000, addr&1 == 0 && w == 0xf000e320:
			addr += 4
		}
	}
	return addr
}

// isData reports whether the word at addr belongs to a literal pool, which is so
// if an instruction within a load's reach before it reads it.
func (e *explorer) isData(addr uint32) bool {
	if addr&2 != 0 {
		return false
	}
	data, ok := e.dataScanned[addr]
	if !ok {
		e.budget -= 100
		data = e.Code.isLoaded(addr)
		e.dataScanned[addr] = data
	}
	return data
}

func (c *Code) isLoaded(addr uint32) bool {
	const reach = 4096 + 8
	word, thumb := addr&^3, addr&1
	for back := uint32(4); back <= reach; back += 4 - 2*thumb {
		at := word - back
		// Each such load names pc in the same half: Thumb's first, ARM's second.
		h, ok := c.half(at + 2 - 2*thumb)
		if !ok {
			return false
		}
		if h&0x1f != 0x1f && h>>11 != 9 {
			continue
		}
		in := c.decode(at|thumb, 0)
		if in.op == opLiteral && word-uint32(in.imm) < uint32(in.size) && c.previous(at|thumb+uint32(in.length)) == at|thumb {
			return true
		}
	}
	return false
}
