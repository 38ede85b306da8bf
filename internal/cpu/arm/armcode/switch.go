package armcode

import "slices"

// maxCases bounds the entries read from one switch table.
const maxCases = 1024

// cases returns how many entries the table of the jump at addr can have, by the
// comparison that guards it.
func (c *Code) cases(addr uint32) uint32 {
	const window = 8
	for range window {
		addr = c.previous(addr)
		if in := c.decode(addr, 0); in.op == opLimit {
			return min(uint32(in.imm), maxCases-1) + 1
		}
	}
	return maxCases
}

// queueTargets starts a path at each of e.targets. The first entries go first:
// if a table's end was misjudged, its last ones are not entries at all.
func (e *explorer) queueTargets(s *state) {
	e.budget -= len(e.targets)
	for _, addr := range slices.Backward(e.targets) {
		s.addr, s.it = addr, 0
		e.queue(&e.now, s)
	}
}

// offsets appends the cases of the tbb or tbh whose table, with entries of size
// bytes, is at this address. It ends at the latest where a case begins.
func (c *Code) offsets(targets []uint32, table, size uint32) []uint32 {
	for at, end := table, table+c.cases(table-4|1)*size; at < end; at += size {
		half, ok := c.data(at, size)
		target := table + 2*half
		if !ok || target <= at { // padding
			break
		}
		end = min(end, target)
		targets = append(targets, target|1)
	}
	return targets
}

// inTable reports whether the Thumb address addr is among the entries of a tbb or tbh.
func (e *explorer) inTable(addr uint32) bool {
	const branchByPC = 0xe8df
	for at := addr - 4; addr&1 != 0 && addr-at <= 2*maxCases; at -= 2 {
		if h, _ := e.Code.half(at - 1); h != branchByPC {
			continue
		}
		if in := e.Code.decode(at, 0); in.op == opTable {
			e.targets = e.Code.offsets(e.targets[:0], at+3, uint32(in.imm))
			return addr-at-4 < uint32(len(e.targets))*uint32(in.imm)
		}
	}
	return false
}

// queueCases starts a path at each case of a switch whose table lies right
// behind its jump, as all compilers put it. It reports whether there is one.
func (e *explorer) queueCases(s *state, target value) bool {
	const (
		padding = 8
		reach   = 1 << 20
	)
	table, thumb := uint32(target.Off)&^1, s.addr&1
	if table-s.addr&^1 > padding {
		return false
	}
	e.targets = e.targets[:0]
	for at, end := table, table+4*e.Code.cases(s.addr-uint32(e.last.length)); at < end; at += 4 {
		addr, ok := e.Code.caseAt(at|thumb, target)
		if !ok || addr-table+reach > 2*reach || addr-table <= at-table {
			break
		}
		if addr > table {
			end = min(end, addr&^1)
		}
		e.targets = append(e.targets, addr|thumb)
	}
	e.queueTargets(s)
	return len(e.targets) > 0
}

// caseAt reads one entry of a table of branches, of addresses, or of distances
// from the table.
func (c *Code) caseAt(entry uint32, target value) (uint32, bool) {
	if target.Kind == tableSlot {
		in := c.decode(entry, 0)
		return uint32(in.imm), in.op == opBranch && in.length == 4 && in.cond == always
	}
	addr, ok := c.data(entry&^1, 4)
	if target.Kind == tableSum {
		addr += uint32(target.Off)
	}
	return addr, ok && c.Contains(addr)
}

// jumpsToLabel reports whether the jump in, which ends at next, has a form that
// is right only for a target in the same instruction set. A function pointer may
// be of either, so this is a computed goto and no tail call.
func (c *Code) jumpsToLabel(in *inst, next uint32) bool {
	switch {
	case in.op == opAdd, in.op == opTable, in.op == opShift, in.op == opAddImm && !in.exchange:
		return true
	case in.op != opAddImm:
		return false
	}
	const window = 6
	addr := next - uint32(in.length)
	for range window {
		addr = c.previous(addr)
		if before := c.decode(addr, 0); before.writes()&(bit(in.rn)|bit(pc)) != 0 {
			return before.op == opMakeThumb
		}
	}
	return false
}
