package dwarf

// A Frame is one function at an address, and a position in the chain of them.
type Frame struct {
	// File, Line and Column give the place of the address in the innermost
	// frame, and of the inlined call in the others. They are zero if unknown.
	File         string
	Line, Column int

	unit  *unit
	lines *lineTable
	body  *body // nil where DWARF has a line but no function
	call  int32
}

// Lookup sets f to the innermost frame at an ELF virtual address, and reports
// whether DWARF has a function or a line there. Once an address has been looked
// up and its frames visited, doing so again allocates nothing.
func (d *Data) Lookup(addr uint64, f *Frame) bool {
	u := d.unitAt(addr)
	if u == nil {
		return false
	}
	body, ok := u.bodyAt(addr)
	if !ok {
		return false
	}
	*f = Frame{unit: u, lines: u.lineTable(), body: body}
	if body != nil {
		f.call = max(body.spans.find(addr), 0)
	}
	r := f.lines.rowAt(addr)
	if r != nil {
		f.moveTo(&r.place)
	}
	return body != nil || r != nil
}

func (f *Frame) moveTo(p *place) {
	f.File, f.Line, f.Column = f.lines.path(p.file), int(p.line&(1<<31-1)), int(p.column&(1<<31-1))
}

// Inlined reports whether f was inlined into another frame.
func (f *Frame) Inlined() bool { return f.call > 0 }

// Next moves f to the frame that it was inlined into. It requires Inlined.
func (f *Frame) Next() {
	c := &f.body.calls[f.call]
	f.moveTo(&c.place)
	f.call = c.parent
}

// Start returns the first address of the function that was not inlined, if
// DWARF describes that function.
func (f *Frame) Start() (addr uint64, ok bool) {
	if f.body == nil {
		return 0, false
	}
	return f.body.start, true
}

// Name returns the function's name as the file has it, and as it is shown:
// demangled, or qualified by its scopes. Both are empty if it is unknown.
func (f *Frame) Name() (symbol, function string) {
	if f.body == nil {
		return "", ""
	}
	c := &f.body.calls[f.call]
	id := c.name.Load()
	if id == 0 {
		id = f.unit.nameCall(c)
	}
	t := f.unit.d.texts.get(id)
	return t.raw, t.shown
}
