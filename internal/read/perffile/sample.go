package perffile

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/symreplay/symreplay/internal/read/cursor"
)

// The bits of perf_event_attr.branch_sample_type.
const (
	branchCallStack = 1 << 11
	branchHWIndex   = 1 << 17
	branchCounters  = 1 << 19
)

// The markers in a call chain that say whose addresses follow.
const (
	contextHypervisor  = 1<<64 - 32
	contextKernel      = 1<<64 - 128
	contextUser        = 1<<64 - 512
	contextDeferred    = 1<<64 - 640
	contextGuestKernel = 1<<64 - 2176
	contextGuestUser   = 1<<64 - 2560
	contextMin         = 1<<64 - 4095
)

// ABI is the word size of a sample's user registers.
type ABI uint8

// A sample of a kernel thread has ABINone.
const (
	ABINone ABI = iota
	ABI32
	ABI64
)

// Sample is one sample. Its slices are reused by the Reader's next call.
type Sample struct {
	Event *Event
	// IP is the sampled address; HasIP is false if the event did not record it.
	IP     uint64
	HasIP  bool
	Period uint64
	// Chain is the call chain that the kernel recorded, innermost first.
	Chain []Link
	// Deferred says that its user part was walked later, when the thread left the kernel.
	Deferred bool
	cookie   uint64
	// Calls holds the addresses of the open call instructions, innermost first,
	// from the CPU's branch records (--call-graph lbr).
	Calls []uint64
	ABI   ABI
	// Regs holds a user register for each bit of Event.RegsMask.
	Regs []uint64
	// Stack is the user stack from the stack pointer up. HasStack tells an empty
	// copy from none.
	Stack    []byte
	HasStack bool
	// StackLasts says that Stack lies in a mapping of the file, and is valid until Close.
	StackLasts bool
}

// Link is one address of a call chain.
type Link struct {
	Addr uint64
	Mode Mode
	// Return is false for the first address in each mode, which is where that
	// mode was interrupted.
	Return bool
}

// decodeSample reads the fields up to the user stack. Those behind it (weights,
// page sizes, AUX data and whatever later kernels add) say nothing about code.
func (r *Reader) decodeSample(c *cursor.Cursor, e *Event, rec *Record) {
	s, has := &rec.Sample, e.sampleType
	s.Event, s.IP, s.HasIP, s.Period = e, 0, has&sampleIP != 0, e.fixedPeriod
	s.Chain, s.Calls, s.Regs = s.Chain[:0], s.Calls[:0], s.Regs[:0]
	s.ABI, s.Stack, s.HasStack, s.Deferred = ABINone, nil, false, false
	c.Skip(uint64(e.width(sampleIdentifier)))
	if s.HasIP {
		s.IP = c.U64()
	}
	if has&sampleTID != 0 {
		rec.PID, rec.TID = int32(c.U32()), int32(c.U32())
	}
	c.Skip(uint64(e.width(sampleTime | sampleAddr | sampleID | sampleStreamID | sampleCPU)))
	if has&samplePeriod != 0 {
		s.Period = c.U64()
	}
	if has&sampleRead != 0 {
		r.counts.decode(c, e.readFormat)
	}
	if has&sampleCallchain != 0 {
		r.decodeChain(c, rec)
	}
	if has&sampleRaw != 0 {
		raw := c.Sub(uint64(c.U32()))
		if e.OffCPU() {
			r.decodeOffCPU(&raw, rec)
			if !raw.OK() {
				c.Fail("an off-CPU sample: %v", raw.Err())
			}
			return
		}
	}
	if has&sampleBranches != 0 {
		s.decodeBranches(c)
	}
	if has&sampleUserRegs != 0 {
		s.decodeRegs(c)
	}
	if has&sampleUserStack != 0 {
		s.decodeStack(c)
	}
}

// count reads a number of items, and checks that they fit in the record.
func count(c *cursor.Cursor, itemSize int) int {
	n := c.U64()
	if n > uint64(c.Len()/itemSize) {
		c.Fail("%d items of %d bytes do not fit in the record", n, itemSize)
		return 0
	}
	return int(n)
}

func (r *Reader) decodeChain(c *cursor.Cursor, rec *Record) {
	s, words := &rec.Sample, c.Bytes(8*uint64(count(c, 8)))
	word := func(i int) uint64 {
		w := binary.LittleEndian.Uint64(words[8*i:])
		if r.BigEndian {
			return bits.ReverseBytes64(w)
		}
		return w
	}
	total, n := len(words)/8, len(s.Chain)
	chain := slices.Grow(s.Chain, total)[:n+total]
	mode, isReturn := rec.Mode, false
	returns := !r.Simpleperf // which has stepped back into the calls already
	for i := 0; i < total; i++ {
		switch addr := word(i); {
		case addr < contextMin:
			link := &chain[n]
			link.Addr, link.Mode, link.Return = addr, mode, isReturn
			n, isReturn = n+1, returns
		case addr == contextDeferred && i+1 < total:
			i++
			s.Deferred, s.cookie = true, word(i)
		default:
			mode, isReturn = contextMode(addr), false
		}
	}
	s.Chain = chain[:n]
}

func contextMode(marker uint64) Mode {
	switch marker {
	case contextKernel:
		return ModeKernel
	case contextUser:
		return ModeUser
	case contextHypervisor:
		return ModeHypervisor
	case contextGuestKernel:
		return ModeGuestKernel
	case contextGuestUser:
		return ModeGuestUser
	}
	return ModeUnknown
}

func (s *Sample) decodeBranches(c *cursor.Cursor) {
	kind, n := s.Event.branchType, count(c, 24)
	if kind&branchHWIndex != 0 {
		c.U64()
	}
	for range n {
		if from := c.U64(); kind&branchCallStack != 0 {
			s.Calls = append(s.Calls, from)
		}
		c.Skip(16) // target, flags
	}
	if kind&branchCounters != 0 {
		c.Skip(8 * uint64(n))
	}
}

func (s *Sample) decodeRegs(c *cursor.Cursor) {
	abi := c.U64()
	if abi == 0 {
		return
	}
	if abi > uint64(ABI64) {
		c.Fail("unknown layout of registers %d", abi)
		return
	}
	s.ABI = ABI(abi)
	for range bits.OnesCount64(s.Event.RegsMask) {
		s.Regs = append(s.Regs, c.U64())
	}
}

func (s *Sample) decodeStack(c *cursor.Cursor) {
	s.HasStack = true
	reserved := c.Bytes(c.U64())
	if len(reserved) == 0 {
		return
	}
	used := c.U64()
	if used > uint64(len(reserved)) {
		c.Fail("a stack copy of %d bytes in a field of %d", used, len(reserved))
		return
	}
	s.Stack = reserved[:used]
}
