package perfmap

import "strings"

// Name holds the parts of a name that a runtime wrote. Function and File are the
// same for every tier of one function, so they are what to merge by.
type Name struct {
	// Function is the whole name where its form is not known.
	Function string
	// File, Line and Column say where the function is defined. In a name from
	// perf-map-agent they give the place in it.
	File         string
	Line, Column int
	// Tier is "interpreted", "baseline", "maglev", "turbofan" or "liftoff" for V8,
	// and for .NET the runtime's own word, such as "OptimizedTier1".
	Tier string
	// Builtin says that this is the runtime's own code: a stub, a builtin, a
	// bytecode handler or an interpreter.
	Builtin bool
}

// ParseName takes apart a name from V8, the JVM, perf-map-agent, CPython, .NET or
// LuaJIT. It does not allocate: the parts are substrings or constants.
func ParseName(name string) Name {
	if n, ok := parseV8(name); ok {
		return n
	}
	if rest, ok := strings.CutPrefix(name, "py::"); ok {
		function, file, _ := strings.Cut(rest, ":") // a qualified name has no colon
		return Name{Function: function, File: file}
	}
	if trace, place, ok := strings.Cut(name, "::"); ok && strings.HasPrefix(trace, "TRACE_") {
		file, line, _ := cutNumber(place)
		return Name{Function: trace, File: file, Line: line}
	}
	if n, ok := parseAgent(name); ok {
		return n
	}
	if n, ok := parseDotnet(name); ok {
		return n
	}
	if n, ok := parseHotSpot(name); ok {
		return n
	}
	return Name{Function: name}
}

// cutNumber cuts ":123" off the end of s.
func cutNumber(s string) (rest string, n int, ok bool) {
	i, scale := len(s), 1
	for ; i > 0 && s[i-1]-'0' <= 9 && len(s)-i < 9; i, scale = i-1, scale*10 {
		n += int(s[i-1]-'0') * scale
	}
	if i == len(s) || i == 0 || s[i-1] != ':' {
		return s, 0, false
	}
	return s[:i-1], n, true
}

// parseV8 reads "TAG:MARKfunction script:line:column".
func parseV8(name string) (n Name, ok bool) {
	tag, rest, ok := strings.Cut(name, ":")
	if !ok || strings.HasPrefix(rest, ":") { // a C++ or Rust path, such as JS::Value
		return n, false
	}
	switch tag {
	case "Builtin", "BytecodeHandler", "Stub", "Handler":
		return Name{Function: name, Builtin: true}, true
	case "JS", "LazyCompile", "Function", "InterpretedFunction", "Eval", "Script":
	default:
		return n, false
	}
	n.Tier, rest = cutV8Mark(rest)
	place, last, hasLine := cutNumber(rest)
	if hasLine {
		n.Line = last
		if shorter, line, ok := cutNumber(place); ok { // old versions give no column
			place, n.Line, n.Column = shorter, line, last
		}
		rest, n.File = cutV8Script(place)
	} else if i := strings.LastIndexByte(rest, '-'); i > 0 && (rest[i:] == "-liftoff" || rest[i:] == "-turbofan") {
		rest, n.Tier = rest[:i], rest[i+1:] // WebAssembly
	}
	if n.Function = rest; rest == "" {
		n.Function = "<anonymous>"
	}
	return n, true
}

func cutV8Mark(s string) (tier, rest string) {
	rest = strings.TrimPrefix(s, "o") // on-stack replacement
	switch osr := len(rest) < len(s); {
	case strings.HasPrefix(rest, "*"):
		tier = "turbofan"
	case strings.HasPrefix(rest, "+"):
		tier = "maglev"
	case strings.HasPrefix(rest, "^") && !osr:
		tier = "baseline"
	case strings.HasPrefix(rest, "~") && !osr:
		tier = "interpreted"
	default:
		return "", s
	}
	return tier, strings.TrimPrefix(rest[1:], "'") // specialised for its context
}

// cutV8Script splits "function script". Either may hold spaces, so it goes by
// the first word that looks like the start of a path, else by the last space.
func cutV8Script(s string) (function, script string) {
	cut := strings.IndexByte(s, ' ')
	if cut < 0 {
		return s, ""
	}
	for i := cut + 1; cut > 0 && i < len(s) && s[i] != '/' && s[i] != '\\' && s[i] != ':'; i++ {
		if s[i] == ' ' {
			cut = i
		}
	}
	return s[:cut], s[cut+1:]
}

// parseDotnet reads "[instance ]TYPE [Assembly] Class::Method(ARGS)[Tier]".
func parseDotnet(name string) (n Name, ok bool) {
	if strings.HasPrefix(name, "stub<") {
		return Name{Function: name, Builtin: true}, true
	}
	colons := strings.Index(name, "::")
	if colons < 0 {
		return n, false
	}
	// The return type may name assemblies too, but with no space after them.
	bracket := strings.LastIndex(name[:colons], " [")
	for bracket >= 0 {
		if end := bracket + strings.IndexByte(name[bracket:], ']'); end > bracket && strings.HasPrefix(name[end:], "] ") && end < colons {
			n.Function = name[end+2:]
			break
		}
		bracket = strings.LastIndex(name[:bracket], " [")
	}
	if i := strings.LastIndex(n.Function, ")["); i >= 0 && strings.HasSuffix(n.Function, "]") {
		n.Function, n.Tier = n.Function[:i+1], n.Function[i+2:len(n.Function)-1]
	}
	return n, strings.HasSuffix(n.Function, ")")
}

// parseHotSpot reads "TYPE package.Class.method(ARGS)", and the names of stubs.
func parseHotSpot(name string) (Name, bool) {
	switch name {
	case "Interpreter", "I2C/C2I adapters", "adapters", "vtable chunks", "MethodHandles adapters", "native signature handlers",
		"SafepointBlob", "DeoptimizationBlob", "UncommonTrapBlob", "ExceptionBlob", "InlineCacheBuffer":
		return Name{Function: name, Builtin: true}, true
	}
	if strings.HasPrefix(name, "StubRoutines") || strings.HasSuffix(name, " Runtime1 stub") || strings.HasSuffix(name, " throw_exception") {
		return Name{Function: name, Builtin: true}, true
	}
	result, method, _ := strings.Cut(name, " ")
	path, _, _ := strings.Cut(method, "(")
	ok := strings.HasSuffix(method, ")") && strings.Contains(path, ".") && !strings.ContainsAny(path, " :") && !strings.ContainsAny(result, "(:")
	return Name{Function: method}, ok
}
