// Package jvmlog reads the compiled methods from the log that HotSpot writes with
// -XX:+LogCompilation.
//
//	var r jvmlog.Reader
//	for line := range lines {
//		method, ok, err := r.Line(line)
//	}
//
// The log looks like XML, but is read by lines: it is seldom well-formed, never
// while the JVM runs, and all that matters is in its first part, one element a line.
package jvmlog

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"github.com/symreplay/symreplay/internal/hotspot"
)

// Method is one compilation of a method, an nmethod.
type Method struct {
	// Start and Size give its instructions and the data that follows them.
	Start, Size uint64
	// Name is as HotSpot's perf map has it, and Tier is the compiler: "c1" or "c2".
	Name, Tier string
	// Stamp is when it was installed, since Reader.Began.
	Stamp time.Duration
}

// Reader holds what the lines so far have said. The zero Reader is ready.
type Reader struct {
	PID int
	// Began is the time of day at which stamps are 0; zero until the header is read.
	Began time.Time
	// Latest is the latest stamp of any line.
	Latest time.Duration
	// Done says that the JVM has ended, so that no method can follow. The rest of the
	// file, and most of it, is what each compiler thread did.
	Done bool
}

// Precision is how far a Stamp added to Began can be from the truth: both are
// whole milliseconds, and Began is the difference of two such.
const Precision = 2 * time.Millisecond

// Kind names the format in messages.
const Kind = "a log of java -XX:+LogCompilation"

// ErrNoHeader is for a log whose lines leave Reader.Began zero.
var ErrNoHeader = errors.New("its <hotspot_log> element, which has the process and the time, is cut short or damaged")

// Is reports whether a file that starts with these bytes is such a log.
func Is(head []byte) bool { return bytes.Contains(head, []byte("<hotspot_log ")) }

// Line takes the next line, and returns the method that it announces, if any. The
// error is for an element that matters and is damaged; reading can go on after it.
func (r *Reader) Line(line []byte) (m Method, ok bool, err error) {
	// With -XX:+PrintCompilation, an element may follow text that has no newline.
	start := bytes.IndexByte(line, '<')
	if start < 0 || r.Done {
		return m, false, nil
	}
	e := element{text: bytes.TrimSpace(line[start:])}
	switch {
	case bytes.HasPrefix(e.text, []byte("<nmethod ")):
		m = e.method()
		if e.err != nil {
			return m, false, fmt.Errorf("<nmethod>: %w", e.err)
		}
		r.Latest = max(r.Latest, m.Stamp)
		return m, true, nil
	case bytes.HasPrefix(e.text, []byte("<hotspot_log ")) && r.Began.IsZero():
		pid, millis := e.number("process", 31), e.number("time_ms", 43)
		if e.err != nil {
			return m, false, fmt.Errorf("<hotspot_log>: %w", e.err)
		}
		r.PID, r.Began = int(pid), time.UnixMilli(int64(millis))
	case bytes.HasPrefix(e.text, []byte("</tty>")):
		r.Done = true
	case e.has("stamp"):
		r.Latest = max(r.Latest, e.stamp())
	}
	return m, false, nil
}

// An element is one tag. The first attribute that is missing or malformed sets err.
type element struct {
	text []byte
	err  error
}

func (e *element) fail(format string, args ...any) {
	if e.err == nil {
		e.err = fmt.Errorf(format, args...)
	}
}

// find needs no more than a search, since a quote within a value is escaped.
func (e *element) find(name string) (value []byte, ok bool) {
	_, rest, ok := bytes.Cut(e.text, []byte(" "+name+"='"))
	value, _, closed := bytes.Cut(rest, []byte("'"))
	return value, ok && closed
}

func (e *element) has(name string) bool {
	_, ok := e.find(name)
	return ok
}

func (e *element) attribute(name string) string {
	value, ok := e.find(name)
	if !ok {
		e.fail("it has no %s", name)
	}
	return string(value)
}

func (e *element) number(name string, bits int) uint64 {
	digits, base := e.attribute(name), 10
	if hex, ok := strings.CutPrefix(strings.ToLower(digits), "0x"); ok {
		digits, base = hex, 16
	}
	n, err := strconv.ParseUint(digits, base, bits)
	if err != nil {
		e.fail("its %s is not a number of %d bits", name, bits)
	}
	return n
}

// stamp reads seconds, which HotSpot prints with the decimal mark of the locale.
func (e *element) stamp() time.Duration {
	const century = 100 * 365 * 24 * 3600
	seconds, err := strconv.ParseFloat(strings.Replace(e.attribute("stamp"), ",", ".", 1), 64)
	if err != nil || !(seconds >= 0 && seconds < century) {
		e.fail("its stamp is not a time")
		return 0
	}
	return time.Duration(math.Round(seconds*1e6)) * time.Microsecond
}

var errUnclosed = errors.New("it does not end")

func (e *element) method() (m Method) {
	if !bytes.HasSuffix(e.text, []byte(">")) {
		e.err = errUnclosed
	}
	address, size := e.number("address", 64), e.number("size", 31)
	// The header and the relocations come first.
	if e.has("insts_offset") {
		m.Start = address + e.number("insts_offset", 31)
	} else {
		m.Start = e.number("entry", 64)
	}
	if address > math.MaxUint64-size || m.Start < address || m.Start >= address+size {
		e.fail("its instructions lie outside it")
	}
	m.Size, m.Stamp = address+size-m.Start, e.stamp()
	compiler, _ := e.find("compiler") // a native method's wrapper has none
	m.Tier = strings.ToLower(string(compiler))

	// A method's name may hold spaces, as Kotlin's tests do.
	class, rest, _ := strings.Cut(html.UnescapeString(e.attribute("method")), " ")
	name, descriptor := rest, ""
	if i := strings.LastIndex(rest, " ("); i >= 0 {
		name, descriptor = rest[:i], rest[i+1:]
	}
	var ok bool
	m.Name, ok = hotspot.JavaMethod(dotted(hotspot.MendUTF8(class)), unescape(name), unescape(descriptor))
	if !ok {
		e.fail("its method is not \"class name (signature)\"")
	}
	return m
}

// dotted mends the class names of JDK 8, which have slashes. The one before a hidden
// class's number belongs there.
func dotted(class string) string {
	end := len(class)
	if i := strings.LastIndexByte(class, '/'); i >= 0 && i+1 < end && class[i+1]-'0' <= 9 {
		end = i
	}
	return strings.ReplaceAll(class[:end], "/", ".") + class[end:]
}

// escapes matches what Symbol::print_symbol_on writes for a run of UTF-16 units outside
// printable ASCII. It does not escape a backslash, which a name may have.
var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\\u(00[01][0-9a-f]|007f|00[89a-f][0-9a-f]|0[1-9a-f][0-9a-f]{2}|[1-9a-f][0-9a-f]{3}))+`)
})

// unescape decodes a method's name or signature. Its class's name is not escaped.
func unescape(symbol string) string {
	if !strings.Contains(symbol, `\u`) {
		return symbol
	}
	return escapes().ReplaceAllStringFunc(symbol, func(run string) string {
		var units []uint16
		for digits := range strings.SplitSeq(run[2:], `\u`) {
			unit, _ := strconv.ParseUint(digits, 16, 16) // the pattern has checked them
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}
