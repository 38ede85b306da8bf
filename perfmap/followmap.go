package perfmap

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/symreplay/symreplay/internal/input"
	"github.com/symreplay/symreplay/internal/tail"
)

// errBusy says that a file changed while it was read whole, so that the next Poll
// has to try again.
var errBusy = errors.New("the file is being rewritten")

// writtenWhole recognises a map that cannot be read from the middle: one
// in HotSpot's number format, since every "jcmd Compiler.perfmap" writes the map
// anew and may change any line; or one in UTF-16 or gzip.
func writtenWhole(content io.ReaderAt) bool {
	head := make([]byte, 38)
	n, _ := content.ReadAt(head, 0)
	start := string(head[:min(n, 2)])
	hotSpot := start == "0x" && string(head[18:21]) == " 0x" && head[37] == ' '
	return hotSpot || start == "\xff\xfe" || start == "\xfe\xff" || start == "\x1f\x8b"
}

// A delivery is text that a look at a perf map found.
type delivery struct {
	text *io.SectionReader
	observation
	// stable reports whether text was not rewritten while it was read.
	stable func() bool
}

// textFollower decides what part of a perf map is new, and when it was written.
type textFollower struct {
	*Follower
	deliver func(delivery) (changed bool, err error)
	pid     int    // of the writer, if known
	owner   string // which process that was at the last look
	whole   bool
	last    Time // of the last delivery
}

func followText(path string, opt FollowOptions, deliver func(delivery) (bool, error)) *Follower {
	t := &textFollower{Follower: newFollower(path, opt), deliver: deliver}
	if opt.Open == nil && !strings.HasPrefix(path, "/proc/") {
		t.pid = PIDOf(path)
	}
	t.read = t.readNew
	return t.Follower
}

func (t *textFollower) readNew(state tail.State, lastLook Time) (bool, error) {
	content := t.file.Content()
	if state == tail.Rewritten || t.file.Offset() == 0 {
		t.whole = writtenWhole(content)
	}
	if t.whole {
		return t.readWhole()
	}
	from, grew := t.file.Offset(), state == tail.Grew
	if newOwner := t.ownerChanged(); !grew {
		from = 0
	} else if newOwner {
		grew = false
	}
	end, err := lastLineEnd(content, from)
	if err != nil {
		return false, fmt.Errorf("%s: %w", t.file.Path, err)
	}
	// An empty file says nothing yet: it may be on its way to being rewritten.
	if end == from && (grew || from == 0 && t.file.Age() < tail.Settle) {
		if !grew {
			return false, errBusy
		}
		return false, nil
	}
	o := observation{after: max(lastLook, t.last), at: max(t.now(), t.last, 1), grew: grew, log: true}
	changed, err := t.deliver(delivery{io.NewSectionReader(content, from, end-from), o, func() bool { return true }})
	if err == nil {
		t.file.Consume(end)
		t.last = o.at
	}
	return changed, err
}

// ownerChanged reports whether the pid has passed to another process. CPython
// appends to the map that an earlier process with its pid left behind.
func (t *textFollower) ownerChanged() bool {
	owner := processIdentity(t.pid)
	if owner == "" || owner == t.owner {
		return false
	}
	t.owner = owner
	return true
}

// readWhole takes a snapshot, once its writer has finished. Its time is that of
// the writing, not of the look: the code cache has changed since.
func (t *textFollower) readWhole() (bool, error) {
	time.Sleep(min(tail.Settle-t.file.Age(), tail.Settle))
	if t.file.Changed() {
		return false, errBusy
	}
	now, age := t.now(), Time(max(t.file.Age(), 0))
	o := observation{after: t.last, at: max(now-min(age, now), t.last, 1)}
	content := t.file.Content()
	changed, err := t.deliver(delivery{content, o, func() bool { return !t.file.Changed() }})
	if err == nil {
		t.file.Consume(content.Size())
		t.last = o.at
	}
	return changed, err
}

// lastLineEnd returns the offset after the last newline at or after from, or from.
func lastLineEnd(content *io.SectionReader, from int64) (int64, error) {
	buf := make([]byte, min(content.Size()-from, 4096))
	for end := content.Size(); end > from; {
		piece := buf[:min(end-from, int64(len(buf)))]
		end -= int64(len(piece))
		if n, err := content.ReadAt(piece, end); err == io.EOF && n < len(piece) {
			return 0, errBusy
		} else if n < len(piece) {
			return 0, err
		}
		if i := bytes.LastIndexByte(piece, '\n'); i >= 0 {
			return end + int64(i) + 1, nil
		}
	}
	return from, nil
}

// Follow returns a Follower that feeds the perf map at path into m, which gets
// nothing from elsewhere. Nothing is read until its first Poll. The more often it
// is polled, the fewer names are in doubt.
//
// Each rewriting of the file is a snapshot. A map in HotSpot's format is always
// read whole, once it has been left alone for 20 ms; Poll waits for that.
func (m *Map) Follow(path string, opt FollowOptions) *Follower {
	lines := 0
	return followText(path, opt, func(d delivery) (bool, error) {
		m.writer.Lock()
		defer m.writer.Unlock()
		var err error
		s, u := scan{name: path, growing: true}, &update{m: m}
		if d.grew {
			s.lines = lines
			err = s.rest(linesOf(d.text), u.add)
		} else {
			u = m.newUpdate()
			err = s.all(d.text, u.match)
		}
		if !d.stable() {
			return false, errBusy
		} else if err != nil {
			return false, err
		}
		lines = s.lines
		u.commit(d.observation)
		m.report(&s)
		return true, nil
	})
}

// linesOf spares a few new lines the large buffer of a streaming reader.
func linesOf(text *io.SectionReader) *input.Lines {
	if text.Size() <= 64<<10 {
		data := make([]byte, text.Size())
		if _, err := io.ReadFull(text, data); err == nil {
			return input.LinesOf(data)
		}
	}
	return input.NewLines(io.NewSectionReader(text, 0, text.Size()))
}

// Watch returns a Follower that hands over the text of the perf map at path
// whenever a Poll finds it changed, with the time at which it was so. The text
// ends with a whole line, and is valid during the call. The Follower holds one
// copy of it, and reads only what is new. An error from keep is returned by Poll.
func Watch(path string, opt FollowOptions, keep func(text []byte, taken Time) error) *Follower {
	var text []byte
	return followText(path, opt, func(d delivery) (bool, error) {
		next := bytes.NewBuffer(nil)
		if d.grew {
			next = bytes.NewBuffer(text)
		}
		_, err := next.ReadFrom(d.text)
		if !d.stable() {
			return false, errBusy
		} else if err != nil {
			return false, fmt.Errorf("%s: %w", path, err)
		}
		if !mayBeMap(next.Bytes()[:min(next.Len(), 4096)]) {
			return false, input.WrongKind(path, input.PerfMap, next.Bytes())
		}
		// A dump that repeats the last one is evidence; a log that does is not.
		if d.log && bytes.Equal(next.Bytes(), text) {
			return false, nil
		}
		if err := keep(next.Bytes(), d.at); err != nil {
			return false, err
		}
		text = next.Bytes()
		return true, nil
	})
}
