package pprof

import (
	"bytes"
	"context"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/symreplay/symreplay/internal/model"
	"github.com/symreplay/symreplay/internal/process"
	"github.com/symreplay/symreplay/internal/read/input"
	"github.com/symreplay/symreplay/unwind"
)

// isGperftools reports whether a stream holds a CPU profile in gperftools' format. Its stacks
// are as its signal handler found them, by frame pointers or by libunwind.
func isGperftools(in *input.Stream) bool {
	size, _ := input.LegacyPprofWords(in.Head())
	return size != 0
}

// chainRepair corrects the stacks of one such profile.
type chainRepair struct {
	ctx      context.Context
	resolver *resolver
	profile  *profile.Profile
	process  *process.Process

	// locations holds the profile's, by the frame that each stands for.
	locations map[unwind.Frame]*profile.Location
	functions functions
}

// repairChains drops the profiler's own signal frame from each stack of p, and puts back
// the callers that frame pointers skip.
func (r *resolver) repairChains(ctx context.Context, p *profile.Profile) error {
	c := chainRepair{ctx: ctx, resolver: r, profile: p, process: process.NewProcess(r.files), locations: map[unwind.Frame]*profile.Location{}}
	for _, m := range p.Mapping {
		if !spansAll(m) {
			mapping := mappingOf(m)
			mapping.Evidence.Mapped = r.made
			c.process.Map(0, mapping)
		}
	}
	chains := make([][]unwind.Frame, len(p.Sample))
	for i, s := range p.Sample {
		chains[i] = c.chainOf(s)
	}
	if err := c.dropSignalFrame(chains); err != nil {
		return err
	}
	unwound, err := c.areUnwound(chains)
	stops, stacks := make([]unwind.Stop, len(chains)), make([][]*profile.Location, len(chains))
	for i := 0; i < len(chains) && err == nil; i++ {
		if unwound {
			err = c.clearReturns(chains[i])
		} else {
			chains[i], stops[i], err = c.process.RepairChainAndStop(ctx, 0, nil, chains[i])
		}
		if err == nil {
			stacks[i], err = c.locationsOf(chains[i])
		}
	}
	if err != nil { // The samples are as they were, so that the repair can be tried again.
		return err
	}
	for i, s := range p.Sample {
		s.Location = stacks[i]
		labelChain(s, chains[i], stops[i])
	}
	p.Function = append(p.Function, c.functions.list...)
	return nil
}

// repairEncoded is repairChains for a profile in the form of profile.proto.
func (r *resolver) repairEncoded(ctx context.Context, data []byte) ([]byte, error) {
	p, err := parse(data)
	if err == nil {
		err = r.repairChains(ctx, p)
	}
	var out bytes.Buffer
	if err == nil {
		err = p.Compact().WriteUncompressed(&out)
	}
	return out.Bytes(), err
}

// chainOf undoes the step back that pprof's parser has given each caller.
func (c *chainRepair) chainOf(s *profile.Sample) []unwind.Frame {
	chain := make([]unwind.Frame, len(s.Location))
	for i, l := range s.Location {
		chain[i] = unwind.Frame{Addr: l.Address}
		if i > 0 {
			chain[i] = unwind.Frame{Addr: l.Address + 1, Return: true}
		}
		c.locations[chain[i]] = l
	}
	return chain
}

// dropSignalFrame drops the second address of each chain if most chains have the same one,
// and it is a signal's trampoline. Some builds of the profiler leave it in.
func (c *chainRepair) dropSignalFrame(chains [][]unwind.Frame) error {
	counts := map[unwind.Frame]int{}
	for _, chain := range chains {
		if len(chain) > 1 {
			counts[chain[1]]++
		}
	}
	for second, n := range counts {
		if 2*n <= len(chains) {
			continue
		}
		link, err := c.process.LinkAt(c.ctx, 0, second)
		if err != nil || link.Return || link.Root || link.Linked {
			return err
		}
		for i, chain := range chains {
			if len(chain) > 1 && chain[1] == second {
				chains[i] = slices.Delete(chain, 1, 2)
			}
		}
	}
	return nil
}

// areUnwound reports whether the profiler went by unwind tables, and so skipped nobody. A
// function without a frame record is then followed by a call of it, which frame pointers never give.
func (c *chainRepair) areUnwound(chains [][]unwind.Frame) (bool, error) {
	const enough = 1 << 12 // distinct pairs
	seen, votes := map[[2]unwind.Frame]bool{}, 0
	for _, chain := range chains {
		for i := 1; i < len(chain) && len(seen) < enough; i++ {
			pair := [2]unwind.Frame{chain[i-1], chain[i]}
			if seen[pair] {
				continue
			}
			seen[pair] = true
			vote, err := c.vote(pair)
			if err != nil {
				return false, err
			}
			votes += vote
		}
	}
	return votes > 0, nil
}

// vote returns 1 if a pair of frames shows an unwinder, -1 if it shows frame pointers, and else 0.
func (c *chainRepair) vote(pair [2]unwind.Frame) (int, error) {
	link, err := c.process.LinkAt(c.ctx, 0, pair[0])
	if err != nil || !link.Unlinked {
		return 0, err
	}
	repaired, err := c.process.RepairChain(c.ctx, 0, nil, pair[:])
	switch {
	case len(repaired) < 2 || repaired[1].Inferred:
		return 0, err
	case len(repaired) > 2:
		return -1, err
	}
	return 1, err
}

// clearReturns is all the repair that an unwound stack needs.
func (c *chainRepair) clearReturns(chain []unwind.Frame) error {
	for i := 1; i < len(chain); i++ {
		link, err := c.process.LinkAt(c.ctx, 0, chain[i])
		if err != nil {
			return err
		}
		chain[i].Return = link.Return
	}
	return nil
}

func (c *chainRepair) locationsOf(chain []unwind.Frame) (stack []*profile.Location, err error) {
	stack = make([]*profile.Location, len(chain))
	for i := 0; i < len(chain) && err == nil; i++ {
		stack[i], err = c.locationOf(chain[i])
	}
	return stack, err
}

// labelChain gives a sample the labels that say where its stack is in doubt, and why it ends.
func labelChain(s *profile.Sample, chain []unwind.Frame, stop unwind.Stop) {
	var inferred []byte
	for i, f := range chain {
		if f.Inferred {
			inferred = appendInferred(inferred, i)
		}
	}
	for key, value := range map[string]string{labelInferred: string(inferred), labelStop: stop.String()} {
		if value == "" {
			continue
		}
		if s.Label == nil {
			s.Label = map[string][]string{}
		}
		s.Label[key] = []string{value}
	}
}

// locationOf adds a location if the profile has none for a frame. One that stands for a
// whole function gets its name at once, since its address would be given a line.
func (c *chainRepair) locationOf(f unwind.Frame) (*profile.Location, error) {
	f.Inferred = false
	if f.Method != unwind.MethodCallTarget {
		f.Method = 0
	}
	if l := c.locations[f]; l != nil {
		return l, nil
	}
	p := c.profile
	l := &profile.Location{ID: uint64(len(p.Location)) + 1, Address: model.Inside(&model.Query{Addr: f.Addr, Return: f.Return})}
	if i := slices.IndexFunc(p.Mapping, func(m *profile.Mapping) bool { return m.Start <= l.Address && l.Address < m.Limit }); i >= 0 {
		l.Mapping = p.Mapping[i]
	}
	if f.Method == unwind.MethodCallTarget {
		res, err := c.resolver.lookup(c.ctx, siteOf(l), nil)
		if err != nil {
			return nil, err
		}
		if process.TrimToFunction(&res); len(res.Frames) > 0 {
			l.Line = c.functions.appendLines(nil, &res)
		}
	}
	p.Location, c.locations[f] = append(p.Location, l), l
	return l, nil
}
