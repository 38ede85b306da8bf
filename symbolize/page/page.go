// Package page writes a recording as one HTML file that loads nothing: a summary,
// a timeline for each thread, flame graphs, and a JIT's code over time.
//
//	p := page.Page{Title: "perf.data"}
//	if err := p.AddAll(ctx, rec); err != nil {
//		return err
//	}
//	return p.Write(w)
package page

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	samples "github.com/symreplay/symreplay/internal/sample"
	"github.com/symreplay/symreplay/internal/tally"
	"github.com/symreplay/symreplay/internal/text"
	"github.com/symreplay/symreplay/internal/weight"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/unwind"
)

// A Page gathers samples. Its memory grows with them, and with the frames of the
// stacks that are new. The zero value is empty and ready. Set its fields before
// the first Add. A Page is for one goroutine at a time.
type Page struct {
	Title string
	// Tiers is as for a [symbolize.Tally], but the zero value merges them.
	Tiers symbolize.Tiers
	// Fold says what is folded when the page opens. Its reader can change that.
	Fold symbolize.Fold

	summary symbolize.Summary
	events  table[string, event]
	tracks  table[trackKey, track]
	states  table[string, string]
	names   names
	sites   sites
	tree    tree
	heaps   table[heapKey, *heap]
	samples []sample
	folder  symbolize.Folder
	stack   samples.Stack // of the sample that is being added
}

type event struct {
	Name     string `json:"name"`
	Unit     string `json:"unit"`
	Weighted bool   `json:"weighted"`
	periods  weight.Periods
	advisor  *symbolize.Advisor
}

// A track is one event's samples of one thread.
type track struct {
	Event int    `json:"event"`
	PID   int    `json:"pid"`
	TID   int    `json:"tid"`
	Name  string `json:"name"`
}

type trackKey struct {
	event, pid, tid int
	name            string // only where no number tells threads apart
}

type sample struct {
	time symbolize.Time
	weight.Amount
	track, state, node, site int32
}

// table numbers values in the order of their first use.
type table[K comparable, V any] struct {
	index map[K]int
	list  []V
}

func (t *table[K, V]) of(key K, create func() V) int {
	i, ok := t.index[key]
	if !ok {
		if t.index == nil {
			t.index = map[K]int{}
		}
		i = len(t.list)
		t.index[key], t.list = i, append(t.list, create())
	}
	return i
}

// Add takes in one sample, and keeps no reference to it or to its slices. A Count
// of zero counts as one.
func (p *Page) Add(s *symbolize.Sample) { p.add(s, nil) }

// AddAll adds the rest of a recording's samples and takes its Summary. If it is a
// [symbolize.CodeLister], the page also draws its JIT's code. It does not close
// the recording.
func (p *Page) AddAll(ctx context.Context, rec symbolize.Recording) error {
	lister, _ := rec.(symbolize.CodeLister)
	for {
		s, err := rec.Next(ctx)
		if errors.Is(err, io.EOF) {
			p.SetSummary(rec.Summary())
			return nil
		}
		if err != nil {
			return err
		}
		p.add(s, lister)
	}
}

// SetSummary gives the units of the events, the notes to show, and the Start from
// which times are counted.
func (p *Page) SetSummary(s symbolize.Summary) { p.summary = s }

func (p *Page) add(s *symbolize.Sample, lister symbolize.CodeLister) {
	e := p.events.of(s.Event, func() event { return event{Name: s.Event, advisor: new(symbolize.Advisor)} })
	key := trackKey{event: e, pid: s.PID, tid: s.TID}
	if s.TID == 0 {
		key.name = s.Thread
	}
	t := p.tracks.of(key, func() track { return track{Event: e, PID: s.PID, TID: s.TID} })
	p.tracks.list[t].Name = s.Thread // the last is the one that a thread gave itself
	amount := p.events.list[e].periods.Note(s.Count, s.Period)
	state := p.states.of(s.State, func() string { return text.Printable(s.State) })
	p.names.functions.Tiers = cmp.Or(p.Tiers, symbolize.TiersMerged)
	node, site := p.addStack(s)
	p.samples = append(p.samples, sample{s.Time, amount, int32(t), int32(state), node, site})
	p.addDot(s, t, lister)
	p.events.list[e].advisor.Add(s)
}

// addStack returns the node and the site of a sample's innermost frame.
func (p *Page) addStack(s *symbolize.Sample) (node, site int32) {
	path := p.tree.path()
	if s.Stop != 0 && s.Stop != unwind.StopEnd {
		path.down(p.names.stop(s.Stop))
	}
	if len(s.Stack) == 0 {
		return path.down(p.names.missFrame(&symbolize.Result{Region: "no address was recorded"}, role{sampled: true})), 0
	}
	p.folder.Fold = symbolize.FoldInterpreter
	p.stack.Read(s)
	hidden := tally.Hidden(&p.folder, &p.stack)
	charged := slices.Index(hidden, false) // when all is folded
	for i := len(s.Stack) - 1; i >= 0; i-- {
		res := &s.Stack[i].Result
		frames := p.names.framesOf(res, p.stack.Brief(i).ID(), role{interpreter: hidden[i], sampled: i == 0})
		for j := len(frames) - 1; j >= 0; j-- {
			path.down(frames[j])
			if i <= charged {
				site = p.sites.of(res, j, frames[j], site)
			}
		}
	}
	return path.node, site
}
