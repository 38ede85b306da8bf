// Package pclntab reads the table by which a Go program names its own stack,
// and which stripping leaves in place. It reads that of Go 1.18 and later:
//
//	t, err := pclntab.New(f, pclntab.Config{Lines: true, Warn: warn})
//	fn := t.Function(addr)
//	for site, line := t.At(fn, addr); site != nil; site, line = site.Caller, site.CallLine {
//	}
//
// debug/gosym knows nothing of inlined calls, and decodes a function's tables
// anew for each address. Here each function is decoded once, on first use.
//
// The layouts are those of the runtime's pcHeader, moduledata, _func and
// inlinedCall.
package pclntab
