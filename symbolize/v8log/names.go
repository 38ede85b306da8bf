package v8log

import (
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/symreplay/symreplay/symbolize"
)

// class is a kind of code, as far as naming is concerned.
type class uint8

const (
	classScript class = iota
	classRegExp
	classWasm
	classBuiltin
	classHandler
	classStub
	classCallback
)

// Handlers and builtins share names, such as Add, so their modules differ.
var modules = [...]string{
	classScript: "[JavaScript]", classRegExp: "[RegExp]", classWasm: "[WebAssembly]", classBuiltin: "[builtin]",
	classHandler: "[bytecode handler]", classStub: "[builtin]", classCallback: "[callback]",
}

func classOf(tag []byte) class {
	switch string(tag) {
	case "JS", "Function", "LazyCompile", "Script", "Eval", "InterpretedFunction", "NativeFunction", "NativeLazyCompile", "NativeScript":
		return classScript
	case "RegExp":
		return classRegExp
	case "Builtin":
		return classBuiltin
	case "BytecodeHandler":
		return classHandler
	case "Callback":
		return classCallback
	}
	return classStub // V8 has had a dozen tags for stubs and inline caches
}

func (c class) origin() symbolize.Origin {
	switch c {
	case classScript, classRegExp, classWasm:
		return symbolize.OriginJIT
	case classCallback:
		return symbolize.OriginNative
	}
	return symbolize.OriginBuiltin
}

// tier is how far a function was compiled.
type tier uint8

const (
	noTier tier = iota
	interpreted
	baseline
	maglev
	turbofan
)

var tierNames = [...]string{"", "interpreted", "baseline", "maglev", "turbofan"}

// tierOf reads the mark that ends a function's line. An "o" before it means
// on-stack replacement, and a "'" after it code made for one closure.
func tierOf(mark []byte) (t tier, known bool) {
	switch string(mark) {
	case "":
		return noTier, true
	case "~":
		return interpreted, true
	case "^":
		return baseline, true
	case "+", "+'", "o+", "o+'":
		return maglev, true
	case "*", "*'", "o*", "o*'":
		return turbofan, true
	}
	return noTier, false
}

// function is a name in the log, shared by all of the code that bears it.
type function struct {
	symbol       string // as written, less the quotes of old logs
	class        class
	name, script string
	line, column int
}

// functions holds each name once.
type functions struct {
	byClass [len(modules)]map[string]*function
}

func (fs *functions) get(c class, symbol []byte) *function {
	if fn := fs.byClass[c][string(symbol)]; fn != nil {
		return fn
	}
	if fs.byClass[c] == nil {
		fs.byClass[c] = make(map[string]*function)
	}
	fn := &function{symbol: string(symbol), class: c}
	fs.byClass[c][fn.symbol] = fn
	return fn
}

// parse splits every symbol into its parts. It waits for the whole log, because
// the scripts that anonymous functions name tell where the other names end.
func (fs *functions) parse(quoted bool) {
	scripts := make(map[string]bool)
	for _, fn := range fs.byClass[classScript] {
		if text, _, _, ok := cutPosition(fn.symbol); ok && strings.HasPrefix(text, " ") {
			scripts[text[1:]] = true
		}
	}
	for _, byName := range fs.byClass {
		for _, fn := range byName {
			fn.parse(scripts, quoted)
		}
	}
	*fs = functions{}
}

func (fn *function) parse(scripts map[string]bool, quoted bool) {
	if fn.class != classScript {
		fn.name = unescape(fn.symbol, quoted)
	} else if text, line, column, ok := cutPosition(fn.symbol); ok {
		// Only the script is escaped; the function's name is written raw.
		name, script := splitScript(text, scripts)
		fn.name, fn.script, fn.line, fn.column = name, unescape(script, false), line, column
	} else {
		fn.name = strings.TrimSpace(fn.symbol)
	}
	if fn.name == "" {
		fn.name = "<anonymous>"
	}
}

// cutPosition splits "text:line:column".
func cutPosition(s string) (text string, line, column int, ok bool) {
	text = s
	for _, part := range []*int{&column, &line} {
		i := strings.LastIndexByte(text, ':')
		n, err := strconv.ParseInt(text[i+1:], 10, 32)
		if i < 0 || err != nil {
			return s, 0, 0, false
		}
		text, *part = text[:i], max(int(n), 0)
	}
	return text, line, column, true
}

// maxNameWords keeps the search for a script linear in the name's length.
const maxNameWords = 32

// splitScript splits "name script", where either may be empty or hold spaces.
func splitScript(text string, scripts map[string]bool) (name, script string) {
	last := strings.LastIndexByte(text, ' ')
	if last < 0 {
		return text, ""
	}
	at := -1
	for i, words := 0, 0; i <= last && words < maxNameWords; i++ {
		if text[i] != ' ' {
			continue
		}
		words++
		if scripts[text[i+1:]] {
			return text[:i], text[i+1:]
		}
		if at < 0 && looksLikePath(text[i+1:]) {
			at = i
		}
	}
	if at < 0 {
		at = last
	}
	return text[:at], text[at+1:]
}

func looksLikePath(s string) bool {
	for _, prefix := range [...]string{"/", "./", `\\`, "node:", "file:", "data:", "http:", "https:", "webpack:", "native "} {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return len(s) > 2 && s[1:3] == `:\`
}

// unescape undoes V8's escapes. They stand for UTF-16 units, so \xe9 is U+00E9.
// Old logs have \, and a doubled or escaped quote besides.
func unescape(s string, quoted bool) string {
	if !strings.ContainsAny(s, `\"`) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, n := unit(s)
		switch {
		case n > 0:
			if low, m := unit(s[n:]); m > 0 && utf16.DecodeRune(r, low) != 0xfffd {
				r, n = utf16.DecodeRune(r, low), n+m
			}
			b.WriteRune(r)
		case quoted && strings.HasPrefix(s, `""`):
			b.WriteByte('"')
			n = 2
		default:
			b.WriteByte(s[0])
			n = 1
		}
		s = s[n:]
	}
	return b.String()
}

// unit decodes the escape that s starts with. Its length is 0 if there is none.
func unit(s string) (r rune, length int) {
	if len(s) < 2 || s[0] != '\\' {
		return 0, 0
	}
	switch s[1] {
	case '\\', ',', '"':
		return rune(s[1]), 2
	case 'n':
		return '\n', 2
	case 'x':
		length = 4
	case 'u':
		length = 6
	}
	if length == 0 || len(s) < length {
		return 0, 0
	}
	v, err := strconv.ParseUint(s[2:length], 16, 16)
	if err != nil {
		return 0, 0
	}
	return rune(v), length
}
