package v8log

import (
	"bytes"
	"strconv"
)

// libraryLine reads "path,start,end,slide" from the right, since a path may
// hold commas. The slide is decimal, and old logs lack it.
func (p *parser) libraryLine(f *fields) {
	line := f.rest
	for tail := len(line); ; {
		tail = bytes.LastIndexByte(line[:tail], ',')
		if tail < 0 || len(line)-tail > 100 {
			f.bad = true
			return
		}
		numbers := fields{rest: line[tail+1:]}
		if !isAddress(numbers.rest) {
			continue
		}
		start := numbers.hex()
		if !isAddress(numbers.rest) {
			continue
		}
		end := numbers.hex()
		slide, err := int64(0), error(nil)
		if len(numbers.rest) > 0 {
			slide, err = strconv.ParseInt(string(numbers.text()), 10, 64)
		}
		if numbers.bad || err != nil || start > end {
			f.bad = true
			return
		}
		text, quoted := unquote(line[:tail])
		path := string(text)
		if !quoted {
			path = unescapePath(path)
		}
		if !p.libraries.add(extent{path, start, end, uint64(slide)}, p.version) {
			p.faults.add(faultLimit, p.lines.Number(), text)
		}
		return
	}
}
