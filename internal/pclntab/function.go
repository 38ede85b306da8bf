package pclntab

// A Function is the code of one Go function. It never changes.
type Function struct {
	// Start is an ELF virtual address. Size leaves out the padding.
	Start uint64
	Size  uint32
	// strides[i] is the row that holds the offset i*stride.
	strides []uint32
	rows    []row
	// Name is the function's own.
	Name *Name
}

// Name is a function's name as the runtime prints it, with "[...]" for type
// arguments, and as the table has it.
type Name struct{ Function, Symbol string }

// A Site is a function, inlined or not, and a file that its code is in.
type Site struct {
	Name
	File string
	// Caller is what the function was inlined into, at CallLine of its File.
	Caller   *Site
	CallLine int32
}

// stride is the bytes of code that share an index entry: a few rows' worth.
const stride = 64

// A row holds from the end of the one before it.
type row struct {
	end  uint32
	line int32
	site *Site
}

func (fn *Function) covering(addr uint64) *Function {
	if fn == nil || addr-fn.Start >= uint64(fn.Size) {
		return nil
	}
	return fn
}

// At returns the innermost site and its line at an address within the function.
// The site is nil if lines were not read.
func (fn *Function) At(addr uint64) (site *Site, line int32) {
	if len(fn.rows) == 0 {
		return nil, 0
	}
	offset, i := uint32(addr-fn.Start), uint32(0)
	if n := offset / stride; n < uint32(len(fn.strides)) {
		i = fn.strides[n]
	} else {
		i = uint32(search(fn.rows, offset))
	}
	for fn.rows[i].end <= offset {
		i++
	}
	return fn.rows[i].site, fn.rows[i].line
}

// search returns the row that holds offset.
func search(rows []row, offset uint32) int {
	first, last := 0, len(rows)-1
	for first < last {
		if middle := (first + last) / 2; rows[middle].end <= offset {
			first = middle + 1
		} else {
			last = middle
		}
	}
	return first
}

// indexRows fills strides, unless the rows are too few to need it. The size is
// only a claim, so it alone must not decide what is allocated.
func (fn *Function) indexRows() {
	n := int((fn.Size-1)/stride + 1)
	if len(fn.rows) <= 4 || n > 4*len(fn.rows) {
		return
	}
	fn.strides = make([]uint32, n)
	at := uint32(0)
	for i := range fn.strides {
		for fn.rows[at].end <= uint32(i)*stride {
			at++
		}
		fn.strides[i] = at
	}
}
