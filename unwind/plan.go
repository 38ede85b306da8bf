package unwind

import (
	"slices"

	"github.com/symreplay/symreplay/internal/cpu"
	"github.com/symreplay/symreplay/internal/unwinding/step"
)

// planner caches what a Walker can compute without a sample's registers.
type planner struct {
	readers [len(cpus)]cpu.Reader
	points  cache[pointInfo]
	// routes remembers whether a call of one address can lead to another.
	routes cache[bool]
	// smallCallees remembers whether a function is worth that search for a table's answer.
	smallCallees cache[bool]
	// plans holds each distinct plan once, by its hash: a program has a few hundred.
	plans map[uint64]*cpu.Plan
	draft cpu.Plan
}

// pointInfo is what is known of one point of a Table. Each part is filled in when it
// is first needed.
type pointInfo struct {
	plan *cpu.Plan
	site callSite
	link link
	// funcOffset is the point's offset in its function, plus one; 0 if unknown.
	funcOffset uint32
}

func (w *Walker) reader() cpu.Reader {
	if w.readers[w.arch] == nil {
		w.readers[w.arch] = w.cpu.NewReader()
	}
	return w.readers[w.arch]
}

// infoAt returns the entry for a point. After the next call it can be read, but the cache may
// have dropped it.
func (w *Walker) infoAt(t *Table, at cpu.Point) *pointInfo {
	key := t.key(pointKey(at))
	if p := w.points.get(key); p != nil {
		return p
	}
	return w.points.put(key, pointInfo{})
}

func pointKey(at cpu.Point) uint64 {
	return at.Addr<<3 | bit(at.Returned) | bit(at.AnyMode)<<1 | bit(at.NoTable)<<2
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// point returns the current frame's pc as an address of its Table.
func (w *Walker) point() cpu.Point {
	at := cpu.Point{Addr: w.frame.PC() - w.code.Bias, Returned: !w.frame.Interrupted}
	if w.cpu.ModeBit != 0 {
		mode, known := w.frame.Get(step.Mode)
		at.Addr, at.AnyMode = at.Addr|mode, !known
	}
	return at
}

// plan returns the plan for a point of the current code's Table.
func (w *Walker) plan(at cpu.Point) *cpu.Plan { return w.infoWithPlan(at).plan }

// infoWithPlan returns the entry for a point of the current code's Table, with its plan.
func (w *Walker) infoWithPlan(at cpu.Point) *pointInfo {
	if known := w.infoAt(w.code.Table, at); known.plan != nil {
		return known
	}
	return w.makePlan(w.code.Table, at)
}

func (w *Walker) makePlan(t *Table, at cpu.Point) *pointInfo {
	w.draft = cpu.Plan{Rules: w.draft.Rules[:0]}
	switch signal := w.cpu.Trampoline(&t.image, at); {
	case signal != nil:
		w.draft.Settle(signal)
	case t.isGo:
		w.planGo(t, at, &w.draft)
	default:
		w.reader().Plan(&t.image, at, &w.draft)
	}
	p := w.intern(&w.draft)
	entry := w.infoAt(t, at)
	entry.plan = p
	if w.draft.Start != 0 {
		entry.funcOffset = uint32(at.Addr-w.draft.Start) + 1
	}
	return entry
}

// intern returns the one lasting copy of a plan.
func (w *Walker) intern(draft *cpu.Plan) *cpu.Plan {
	const maxPlans = 1 << 12
	hash := uint64(draft.Verdict)
	for i := range draft.Rules {
		draft.Rules[i].Pack(w.cpu.Word)
		hash = draft.Rules[i].Hash(hash)
	}
	// Plans that differ in no more than a flag have one hash, and take the next.
	for ; w.plans[hash] != nil; hash++ {
		if known := w.plans[hash]; known.Equal(draft) {
			return known
		}
	}
	if w.plans == nil || len(w.plans) == maxPlans {
		w.plans, w.points = map[uint64]*cpu.Plan{}, cache[pointInfo]{}
	}
	p := *draft
	p.Rules, p.Start = slices.Clone(p.Rules), 0
	w.plans[hash] = &p
	return &p
}
