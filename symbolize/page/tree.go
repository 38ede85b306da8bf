package page

// A tree holds each different stack once, as a path from its root. A node comes
// after its parent.
type tree struct {
	nodes []node // the first is the root
	// children has each node that does not come straight after its parent. Most
	// do, since a new stack is added in one go.
	children map[node]int32
	last     []int32 // the previous path, by depth
}

type node struct{ parent, frame int32 }

type path struct {
	tree  *tree
	node  int32
	depth int
}

// path starts at the root.
func (t *tree) path() path {
	if t.nodes == nil {
		t.nodes, t.children = []node{{-1, -1}}, map[node]int32{}
	}
	return path{tree: t}
}

// down goes on to a callee, and returns its node.
func (p *path) down(frame int32) int32 {
	t := p.tree
	if p.depth == len(t.last) {
		t.last = append(t.last, 0)
	}
	if t.nodes[t.last[p.depth]] != (node{p.node, frame}) {
		t.last[p.depth] = t.child(p.node, frame)
	}
	p.node = t.last[p.depth]
	p.depth++
	return p.node
}

func (t *tree) child(parent, frame int32) int32 {
	key := node{parent, frame}
	i := int32(len(t.nodes))
	if parent+1 < i {
		if t.nodes[parent+1] == key {
			return parent + 1
		}
		if known, ok := t.children[key]; ok {
			return known
		}
		t.children[key] = i
	}
	t.nodes = append(t.nodes, key)
	return i
}

// prune returns a tree of about limit nodes at most, and where the node of each
// sample has gone in it. The rarest stacks keep the outer callers that they share
// with others, and the function that was sampled; the frame leftOut stands for
// those between. So self times stay exact. foldable says which frames may be
// charged to their caller, which is then kept too.
func (t *tree) prune(samples []sample, limit int, leftOut int32, foldable func(frame int32) bool) (*tree, []int32) {
	totals := make([]int32, len(t.nodes))
	for i := range samples {
		totals[samples[i].node]++
	}
	for i := len(t.nodes) - 1; i > 0; i-- {
		totals[t.nodes[i].parent] += totals[i]
	}
	for fewest := int32(2); ; fewest *= 4 {
		common := 0
		for _, total := range totals[1:] {
			if total >= fewest {
				common++
			}
		}
		if common > limit/2 { // the rare stacks need room too
			continue
		}
		small, moved := t.without(func(n int32) bool { return n != 0 && totals[n] < fewest }, samples, leftOut, foldable)
		if len(small.nodes) <= limit || fewest > totals[0] {
			return small, moved
		}
	}
}

func (t *tree) without(rare func(node int32) bool, samples []sample, leftOut int32, foldable func(int32) bool) (*tree, []int32) {
	small := new(tree)
	small.path()
	kept := make([]int32, len(t.nodes)) // in small, the node or else its nearest ancestor
	for i := 1; i < len(t.nodes); i++ {
		kept[i] = kept[t.nodes[i].parent]
		if !rare(int32(i)) {
			kept[i] = small.child(kept[i], t.nodes[i].frame)
		}
	}
	moved := make([]int32, len(samples))
	var inner []int32
	for i := range samples {
		n := samples[i].node
		inner = inner[:0]
		for rare(n) && (len(inner) == 0 || foldable(inner[len(inner)-1])) {
			inner, n = append(inner, t.nodes[n].frame), t.nodes[n].parent
		}
		at := kept[n]
		if rare(n) {
			at = small.child(at, leftOut)
		}
		for j := len(inner) - 1; j >= 0; j-- {
			at = small.child(at, inner[j])
		}
		moved[i] = at
	}
	return small, moved
}

// preorder returns each node's place in an order in which its descendants follow it.
func (t *tree) preorder() []int32 {
	sizes := make([]int32, len(t.nodes))
	for i := len(t.nodes) - 1; i > 0; i-- {
		sizes[t.nodes[i].parent] += sizes[i] + 1
	}
	places, used := make([]int32, len(t.nodes)), make([]int32, len(t.nodes))
	for i := 1; i < len(t.nodes); i++ {
		parent := t.nodes[i].parent
		places[i] = places[parent] + 1 + used[parent]
		used[parent] += sizes[i] + 1
	}
	return places
}
