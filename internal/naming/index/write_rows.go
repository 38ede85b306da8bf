package index

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"unsafe"

	"github.com/symreplay/symreplay/internal/naming"
	"github.com/symreplay/symreplay/internal/object"
)

// rowBlockSize trades the bytes that a lookup checks and scans against the outer
// frames, which each block repeats.
const rowBlockSize = 768

// A rowWriter turns the answers, in order of address, into blocks of rows.
type rowWriter struct {
	binary       *object.Binary
	blocks       []block
	texts, notes recordWriter
	// Hashing a long name at each use would take most of the time, so a text is
	// first sought by where its strings lie.
	textAt map[textPlace]uint64
	textOf map[text]uint64
	noteOf map[string]uint64

	// The rest is of the open block.
	first       uint64
	nodes, rows []byte
	nodeAt      map[node]int
	written     int // the node of the last row in rows
	// The pending row covers [start, last]. chain holds its nodes, from its outcome
	// to its innermost frame, and frames its frames likewise.
	start, last uint64
	chain       []link
	frames      []naming.Frame
}

// text is what all frames of one function in one file share.
type text struct {
	function, symbol, file string
	startLine              int
}

type textPlace struct {
	data      [3]*byte
	sizes     [3]int
	startLine int
}

// A node is a frame, or with no parent an outcome. Its fields are as stored.
type node struct {
	parent int
	fields [3]uint64
}

const noParent = -1

// A link is a node of the open block, and its offset there.
type link struct {
	node
	at int
}

func newRowWriter(b *object.Binary) *rowWriter {
	return &rowWriter{binary: b, textAt: map[textPlace]uint64{}, textOf: map[text]uint64{}, noteOf: map[string]uint64{}, nodeAt: map[node]int{}}
}

func (w *rowWriter) add(last uint64, res *naming.Result) {
	outcome := w.outcome(res)
	same := 0 // how many of the outer frames are the pending row's
	for same < min(len(w.frames), len(res.Frames)) && w.frames[same] == res.Frames[len(res.Frames)-1-same] {
		same++
	}
	if len(w.chain) > 0 {
		if w.chain[0].node == outcome && same == len(w.frames) && same == len(res.Frames) {
			w.last = last
			return
		}
		w.endRow()
		if len(w.nodes)+len(w.rows) >= rowBlockSize {
			w.endBlock()
		}
	}
	w.last = last
	if len(w.chain) == 0 || w.chain[0].node != outcome {
		w.chain, same = append(w.chain[:0], w.intern(outcome)), 0
	}
	w.chain, w.frames = w.chain[:1+same], w.frames[:same]
	for i := len(res.Frames) - 1 - same; i >= 0; i-- {
		f := &res.Frames[i]
		n := node{w.chain[len(w.chain)-1].at, [...]uint64{w.text(f), uint64(uint32(f.Line)), uint64(uint32(f.Column))}}
		w.chain, w.frames = append(w.chain, w.intern(n)), append(w.frames, *f)
	}
}

func (w *rowWriter) outcome(res *naming.Result) node {
	var flags, start uint64
	if res.SizeInferred {
		flags |= flagSizeInferred
	}
	if n := len(res.Frames); n > 0 {
		start = res.Frames[n-1].Start
	}
	return node{noParent, [...]uint64{w.note(res), start, flags}}
}

func (w *rowWriter) intern(n node) link {
	at, ok := w.nodeAt[n]
	if !ok {
		at = len(w.nodes)
		w.nodeAt[n] = at
		back := 0
		if n.parent != noParent {
			back = at - n.parent
		}
		w.nodes = appendNumbers(w.nodes, uint64(back), n.fields[0], n.fields[1], n.fields[2])
	}
	return link{n, at}
}

func (w *rowWriter) endRow() {
	at := w.chain[len(w.chain)-1].at
	w.rows = binary.AppendVarint(binary.AppendUvarint(w.rows, w.last-w.start), int64(at-w.written))
	w.start, w.written = w.last+1, at
}

func (w *rowWriter) endBlock() {
	w.blocks = append(w.blocks, newBlock(w.first, w.last, appendNumbers(nil, uint64(len(w.nodes))), w.nodes, w.rows))
	w.first, w.nodes, w.rows, w.chain, w.written = w.start, w.nodes[:0], w.rows[:0], w.chain[:0], 0
	clear(w.nodeAt)
}

func (w *rowWriter) finish() []block {
	w.endRow()
	w.endBlock()
	return w.blocks
}

// text returns the number of a frame's record.
func (w *rowWriter) text(f *naming.Frame) uint64 {
	place := textPlace{startLine: f.StartLine}
	for i, s := range [...]string{f.Function, f.Symbol, f.File} {
		place.data[i], place.sizes[i] = unsafe.StringData(s), len(s)
	}
	id, ok := w.textAt[place]
	if ok {
		return id
	}
	t := text{f.Function, f.Symbol, f.File, f.StartLine}
	id, ok = w.textOf[t]
	if !ok {
		id = w.texts.add([]uint64{uint64(uint32(f.StartLine)), 0}, f.Function, f.Symbol, f.File)
		w.textOf[t] = id
	}
	w.textAt[place] = id
	return id
}

// note returns one more than the number of the record with the rest of an answer, or
// zero if there is nothing to say.
func (w *rowWriter) note(res *naming.Result) uint64 {
	if res.Reason == "" && len(res.Candidates) == 0 {
		return 0
	}
	fields := slices.Concat([]string{string(res.Reason), res.Region, w.cause(res.Err)}, res.Candidates)
	key := string(appendFields(nil, fields))
	if w.noteOf[key] == 0 {
		w.noteOf[key] = 1 + w.notes.add([]uint64{0, 0}, fields...)
	}
	return w.noteOf[key]
}

// cause leaves out what is true only of this host: the files' paths, and the debug
// files of other builds that lie about on it.
func (w *rowWriter) cause(err error) string {
	if err == nil || errors.Is(err, w.binary.Refused) {
		return ""
	}
	message := err.Error()
	if debug := w.binary.Debug; debug != nil {
		message = strings.Replace(message, debug.Name+":", "the debug file:", 1)
	}
	if rest, ok := strings.CutPrefix(message, w.binary.Main.Name); ok {
		return "the binary" + rest
	}
	return message
}
