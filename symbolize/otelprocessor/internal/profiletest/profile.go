// Package profiletest builds OTLP profiles in the form of OpenTelemetry's eBPF
// profiler, and reads back what the processor made of them.
package profiletest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"
)

// Profile is a request with one sample, whose stack grows with each frame added.
type Profile struct {
	pprofile.Profiles
	// Hash is the file hash of the mappings that are added.
	Hash    string
	strings map[string]int32
}

// New returns a Profile with an empty stack.
func New() *Profile {
	p := &Profile{pprofile.NewProfiles(), "00112233445566778899aabbccddeeff", map[string]int32{}}
	d := p.Dictionary()
	p.text("")
	d.MappingTable().AppendEmpty()
	d.LocationTable().AppendEmpty()
	d.FunctionTable().AppendEmpty()
	d.AttributeTable().AppendEmpty()
	d.LinkTable().AppendEmpty()
	d.StackTable().AppendEmpty()
	d.StackTable().AppendEmpty()
	sample := p.ResourceProfiles().AppendEmpty().ScopeProfiles().AppendEmpty().Profiles().AppendEmpty().Samples().AppendEmpty()
	sample.SetStackIndex(1)
	sample.TimestampsUnixNano().Append(1)
	return p
}

func (p *Profile) text(s string) int32 {
	if _, ok := p.strings[s]; !ok {
		p.strings[s] = int32(len(p.strings))
		p.Dictionary().StringTable().Append(s)
	}
	return p.strings[s]
}

func (p *Profile) attribute(to pcommon.Int32Slice, key, value string) {
	if value == "" {
		return
	}
	table := p.Dictionary().AttributeTable()
	for i, a := range table.All() {
		if a.KeyStrindex() == p.text(key) && a.Value().Str() == value {
			to.Append(int32(i))
			return
		}
	}
	to.Append(int32(table.Len()))
	a := table.AppendEmpty()
	a.SetKeyStrindex(p.text(key))
	a.Value().SetStr(value)
}

// Mapping adds 16 MiB of code at an ELF virtual address, and returns its index.
func (p *Profile) Mapping(buildID string, start, offset uint64) int32 {
	m := p.Dictionary().MappingTable().AppendEmpty()
	m.SetMemoryStart(start)
	m.SetMemoryLimit(start + 16<<20)
	m.SetFileOffset(offset)
	m.SetFilenameStrindex(p.text("lib.so"))
	p.attribute(m.AttributeIndices(), "process.executable.build_id.htlhash", p.Hash)
	p.attribute(m.AttributeIndices(), "process.executable.build_id.gnu", buildID)
	return int32(p.Dictionary().MappingTable().Len() - 1)
}

// Frame adds a frame of a type, which may be empty.
func (p *Profile) Frame(kind string, mapping int32, addr uint64) pprofile.Location {
	d := p.Dictionary()
	d.StackTable().At(1).LocationIndices().Append(int32(d.LocationTable().Len()))
	loc := d.LocationTable().AppendEmpty()
	loc.SetMappingIndex(mapping)
	loc.SetAddress(addr)
	p.attribute(loc.AttributeIndices(), "profile.frame.type", kind)
	return loc
}

// Native adds a native frame.
func (p *Profile) Native(mapping int32, addr uint64) pprofile.Location {
	return p.Frame("native", mapping, addr)
}

// Named adds a frame that the profiler has named.
func (p *Profile) Named(kind, name string) {
	functions := p.Dictionary().FunctionTable()
	p.Frame(kind, 0, 0).Lines().AppendEmpty().SetFunctionIndex(int32(functions.Len()))
	functions.AppendEmpty().SetNameStrindex(p.text(name))
}

// Stack describes each frame of the sample: its lines, then our attributes.
func Stack(t testing.TB, p pprofile.Profiles) []string {
	d := p.Dictionary()
	text := func(i int32) string { return d.StringTable().At(int(i)) }
	require.Equal(t, 1, p.SampleCount())
	sample := p.ResourceProfiles().At(0).ScopeProfiles().At(0).Profiles().At(0).Samples().At(0)
	var stack []string
	for _, i := range d.StackTable().At(int(sample.StackIndex())).LocationIndices().All() {
		var parts []string
		loc := d.LocationTable().At(int(i))
		for _, line := range loc.Lines().All() {
			f := d.FunctionTable().At(int(line.FunctionIndex()))
			parts = append(parts, fmt.Sprintf("%s %s:%d", text(f.NameStrindex()), text(f.FilenameStrindex()), line.Line()))
		}
		for _, j := range loc.AttributeIndices().All() {
			if a := d.AttributeTable().At(int(j)); strings.HasPrefix(text(a.KeyStrindex()), "symreplay.") {
				parts = append(parts, text(a.KeyStrindex())+"="+a.Value().Str())
			}
		}
		stack = append(stack, strings.Join(parts, ", "))
	}
	return stack
}
