package perffile

import (
	"errors"
	"fmt"
	"math"

	"github.com/symreplay/symreplay/internal/read/cursor"
)

const eventUpdateName = 2

// admit takes a record in the order of the file. One about the recording takes
// effect at once; one about the program joins the queue.
func (r *Reader) admit(rec raw) error {
	switch rec.typ {
	case TypeSample, typeDeferredChain:
		if !r.SkipSamples {
			return r.enqueue(rec)
		}
	case TypeMmap, TypeMmap2, TypeComm, TypeFork, TypeExit, TypeKsymbol:
		return r.enqueue(rec)
	case typeRound:
		if !r.merged {
			r.endRound()
		}
	case typeBuildID:
		return r.addBuildID(rec.misc, rec.body)
	case TypeLost, typeLostSamples, typeAttr, typeEventUpdate, typeTimeConv, typeFeature:
		c := r.cursor("record", rec.body)
		r.describe(rec, &c)
		return c.Err()
	default:
		if rec.typ > typeSimpleperf && rec.typ <= lastSimpleperf {
			return r.admitSimpleperf(rec.typ, rec.body)
		}
		if rec.typ == 0 || rec.typ > lastKernelType && rec.typ < typeAttr || rec.typ > lastToolType {
			return errors.New("the type is unknown")
		}
	}
	return nil
}

func (r *Reader) describe(rec raw, c *cursor.Cursor) {
	switch rec.typ {
	case TypeLost:
		c.U64() // the event
		r.lost.inBuffers = saturatingSum(r.lost.inBuffers, c.U64())
		if c.OK() {
			r.enqueueLost(rec)
		}
	case typeLostSamples:
		r.countLostSamples(rec, c.U64())
	case typeAttr:
		c.U32() // the PMU
		if size := uint64(c.U32()); size < attrSizeMin || size > uint64(rec.size) {
			c.Fail("an event of %d bytes", size)
		} else if err := r.addEvent(rec.body[:size], rec.body[size:]); err != nil {
			c.Fail("%v", err)
		}
	case typeEventUpdate:
		if kind, id := c.U64(), c.U64(); kind == eventUpdateName {
			r.nameEvent(id, string(c.CString()))
		}
	case typeTimeConv:
		r.decodeCounter(c)
	case typeFeature:
		if decode := featureDecoders[c.U64()]; decode != nil {
			decode(r, c)
		}
	}
}

func (r *Reader) decodeCounter(c *cursor.Cursor) {
	counter := Counter{Shift: c.U64(), Mult: c.U64(), Zero: c.U64()}
	if c.Len() >= 18 { // since Linux 5.10
		cycles, mask := c.U64(), c.U64()
		if _, short := c.U8(), c.U8(); short != 0 {
			counter.Cycles, counter.Mask = cycles, mask
		}
	}
	if counter.Mult != 0 && counter.Shift < 64 {
		r.Counter = &counter
	}
}

// losses keeps apart the three ways in which a recording reports lost samples,
// since two of them count the same ones.
type losses struct {
	inBuffers uint64 // the kernel's reports of a full buffer
	atEnd     uint64 // each event's total of those, which perf adds at the end
	inCPU     uint64 // dropped by the hardware
}

func (r *Reader) countLostSamples(rec raw, n uint64) {
	if rec.misc&miscLostByBPF != 0 { // filtered out as the user asked
		return
	}
	total := &r.lost.atEnd
	if e, err := r.stamp(rec); err == nil && e.timed && e.key != 0 {
		total = &r.lost.inCPU
	}
	*total = saturatingSum(*total, n)
}

func saturatingSum(a, b uint64) uint64 { return min(a+min(b, math.MaxInt64), math.MaxInt64) }

// Lost returns how many samples the recording has so far said were dropped.
func (r *Reader) Lost() int64 {
	return int64(saturatingSum(r.lost.inCPU, max(r.lost.inBuffers, r.lost.atEnd)))
}

func (r *Reader) enqueue(rec raw) error {
	e, err := r.stamp(rec)
	if err != nil {
		return err
	}
	switch {
	case rec.typ == typeDeferredChain:
		cookie, chain, err := r.parseDeferred(rec.body, e.key)
		if err != nil {
			return err
		}
		r.deferred.near[cookie] = chain
	case rec.typ == TypeComm && rec.misc&miscCommExec != 0 && rec.size >= 4:
		r.deferred.execs[int32(r.order.Uint32(rec.body))] = e.key
	}
	if len(rec.body) < rec.size {
		rec.body = nil
	}
	r.sampled = r.sampled || rec.typ == TypeSample
	if call := r.OnKernelSample; call != nil && rec.typ == TypeSample && Mode(rec.misc&miscModeMask) == ModeKernel {
		r.OnKernelSample = nil
		call()
	}
	if e.timed && e.key != 0 && !r.merged {
		r.noteInRun(e.key, recordHeaderSize+rec.size)
	}
	r.queue.push(e, rec.body)
	return nil
}

// stamp finds a record's event and time.
func (r *Reader) stamp(rec raw) (entry, error) {
	e := entry{key: r.current.latest, offset: rec.offset, part: r.current.index, size: uint16(rec.size), misc: rec.misc, typ: uint8(rec.typ)}
	if len(r.Events) == 0 {
		return e, errors.New("no event was described before it")
	}
	// perf makes all events agree on the place of the ID.
	if at, ok := r.Events[0].idOffset(rec.typ, rec.size); ok && len(r.Events) > 1 {
		id, ok := r.word(rec.body, at)
		if !ok {
			return e, errors.New("it is too short for its event's ID")
		}
		// The records that perf makes up have ID 0 and the first event's layout.
		e.event, ok = r.eventByID[id]
		if !ok && id != 0 {
			return e, fmt.Errorf("no event has its ID, %d", id)
		}
	}
	if at, ok := r.Events[e.event].timeOffset(rec.typ, rec.size); ok {
		t, ok := r.word(rec.body, at)
		if !ok {
			return e, errors.New("it is too short for its time")
		}
		if t <= math.MaxInt64 { // perf writes all ones for "none"
			e.key, e.timed, r.current.latest = t, true, max(r.current.latest, t)
		} else if rec.typ == TypeSample { // a sum of sleeps, which comes after all else
			e.key = math.MaxInt64
		}
	}
	return e, nil
}

func (r *Reader) word(body []byte, at int) (uint64, bool) {
	if at < 0 || at+8 > len(body) {
		return 0, false
	}
	return r.order.Uint64(body[at:]), true
}
