package v8log

import (
	"fmt"

	"github.com/symreplay/symreplay/symbolize"
)

// tick is one sample, not yet named.
type tick struct {
	time symbolize.Time
	pc   uint64
	// With inCallback, extra is the native function that JavaScript called.
	// Otherwise it is the word on top of the stack, or zero.
	extra      uint64
	inCallback bool
	state      uint64
	callers    []uint64
}

// V8 records at most 255 callers.
const maxCallers = 1 << 16

// tickLine reads "pc,time,in callback,extra,state[,overflow][,caller]...".
func (p *parser) tickLine(f *fields) {
	t := &p.tick
	t.pc = f.hex()
	micros := f.micros()
	t.inCallback, t.extra, t.state = f.decimal() == 1, f.hex(), f.decimal()
	if f.bad {
		return
	}
	if p.ended {
		p.mixedIsolates("ticks after the end of profiling")
	} else if micros < p.lastTick {
		p.mixedIsolates("time running backwards")
	}
	p.lastTick, t.time = micros, p.stamp(micros)
	if t.state >= uint64(len(p.version.states())) {
		p.faults.add(faultField, p.lines.Number(), fmt.Appendf(nil, "VM state %d", t.state))
	}
	p.readCallers(f)
	if t.state == stateJS {
		p.heap.endDump()
		// Builtins run as JavaScript. A native addon is unlogged too, but does not.
		if p.builtins.mayBeInCopy(t.pc) && p.heap.pages.byNumber[t.pc/pageSize] == nil && p.libraries.at(t.pc) == nil {
			p.builtins.strays[t.pc] = true
		}
	}
	if t.state != stateJS {
		p.preloader.add(&p.libraries, t.pc)
	}
	p.spool.write(t)
}

func (p *parser) readCallers(f *fields) {
	t := &p.tick
	t.callers = t.callers[:0]
	for previous := t.pc; len(f.rest) > 0 && len(t.callers) < maxCallers; {
		field := *f
		switch sign := f.rest[0]; {
		case isAddress(f.rest):
			previous = f.hex()
		case sign == '+':
			f.rest = f.rest[1:]
			previous += f.hex()
		case sign == '-':
			f.rest = f.rest[1:]
			previous -= f.hex()
		case string(f.text()) == "overflow":
			p.overflows++
			continue
		default:
			f.bad = true
		}
		if f.bad {
			f.bad = false
			p.faults.add(faultField, p.lines.Number(), field.text())
			continue
		}
		t.callers = append(t.callers, previous)
	}
	p.noMoreFields(f)
	// An address that lost its last digits could pass for one in the binary.
	if n := len(t.callers); n > 0 && !p.lines.Terminated() && !p.isLogged(t.callers[n-1]) {
		t.callers = t.callers[:n-1]
		p.faults.add(faultCut, p.lines.Number(), nil)
	}
}

func (p *parser) isLogged(addr uint64) bool {
	p.heap.applyMoves()
	_, ok := p.heap.code.Lookup(addr, 0)
	return ok
}
