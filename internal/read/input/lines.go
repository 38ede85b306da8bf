package input

import (
	"bytes"
	"fmt"
	"io"
)

// MaxLine is the longest line that is read. A V8 log holds whole scripts in
// single lines, so the limit is far above what other text needs.
const MaxLine = 256 << 20

// crProbe is how much text must lack an LF for CR to be taken as its line ending.
// It is fixed, so that the lines do not depend on how reads fall.
const crProbe = 4 << 10

// Lines splits text into lines, whether they end in LF or CRLF. A lone CR ends
// lines only in text that starts out without LFs, since a name may hold one.
type Lines struct {
	r          io.Reader
	buf        []byte
	start      int // of the next line in buf
	searched   int // buf[start:searched] has no LF
	number     int
	terminated bool
	loneCR     bool // lines end in CR
	err        error
}

// NewLines reads lines from r, through Text.
func NewLines(r io.Reader) *Lines {
	return &Lines{r: Text(r), buf: make([]byte, 0, 64<<10)}
}

// LinesOf splits text that is in memory, through TextBytes.
func LinesOf(data []byte) *Lines {
	return &Lines{buf: TextBytes(data), err: io.EOF}
}

// Next returns the next line without its ending, blank ones too. The line is
// valid until the next call, or with LinesOf for good.
// A last line that lacks its LF is returned as well: see Terminated.
func (l *Lines) Next() (line []byte, ok bool) {
	for {
		if i := l.lineEnd(); i >= 0 {
			return l.take(i, true), true
		}
		l.searched = len(l.buf)
		if l.err == nil {
			l.fill()
		} else if l.start < len(l.buf) {
			return l.take(len(l.buf), false), true
		} else {
			return nil, false
		}
	}
}

// lineEnd returns where in buf the next line's ending is, or -1.
func (l *Lines) lineEnd() int {
	if l.number == 0 && !l.loneCR && (len(l.buf) >= crProbe || l.err != nil) {
		// The probe's last byte may be the first half of a CRLF.
		probe := l.buf[:min(len(l.buf), crProbe)]
		if bytes.IndexByte(probe, '\n') < 0 && bytes.IndexByte(probe[:max(len(probe)-1, 0)], '\r') >= 0 {
			l.loneCR, l.searched = true, 0
		}
	}
	if !l.loneCR {
		if i := bytes.IndexByte(l.buf[l.searched:], '\n'); i >= 0 {
			return l.searched + i
		}
		return -1
	}
	if i := bytes.IndexAny(l.buf[l.searched:], "\r\n"); i >= 0 {
		return l.searched + i
	}
	return -1
}

func (l *Lines) take(end int, terminated bool) []byte {
	line := l.buf[l.start:end]
	l.start = min(end+1, len(l.buf))
	l.searched, l.terminated = l.start, terminated
	l.number++
	if n := len(line); n > 0 && line[n-1] == '\r' {
		return line[:n-1]
	}
	return line
}

func (l *Lines) fill() {
	if l.start > 0 {
		l.buf = l.buf[:copy(l.buf, l.buf[l.start:])]
		l.start, l.searched = 0, len(l.buf)
	}
	if len(l.buf) >= MaxLine {
		l.err = fmt.Errorf("line %d exceeds the limit on a line's length, %d MiB", l.number+1, MaxLine>>20)
		l.buf, l.searched = nil, 0
		return
	}
	if len(l.buf) == cap(l.buf) {
		l.buf = append(make([]byte, 0, 2*cap(l.buf)), l.buf...)
	}
	n, err := io.ReadAtLeast(l.r, l.buf[len(l.buf):cap(l.buf)], 1)
	l.buf, l.err = l.buf[:len(l.buf)+n], err
}

// Number returns the number of the last line returned, from 1.
func (l *Lines) Number() int { return l.number }

// Terminated reports whether the last line returned had its LF.
func (l *Lines) Terminated() bool { return l.terminated }

// Err returns what ended the lines, or nil if that was the end of the text.
func (l *Lines) Err() error {
	if l.err == io.EOF {
		return nil
	}
	return l.err
}
