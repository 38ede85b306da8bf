package otelprocessor

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/processor"

	"github.com/symreplay/symreplay/internal/testsupport/backendtest"
	"github.com/symreplay/symreplay/symbolize/otelprocessor/internal/profiletest"
)

const (
	build  backendtest.Build = 1
	hidden                   = "inlined_BUILD0001 /src/lib.c:6, hidden_BUILD0001 /src/lib.c:11"
)

func configOf(t testing.TB, values map[string]any) *Config {
	config := defaultConfig().(*Config)
	config.Wait = time.Minute
	require.NoError(t, confmap.NewFromStringMap(values).Unmarshal(config))
	return config
}

func started(t testing.TB, values map[string]any) *symbolizer {
	s := &symbolizer{config: configOf(t, values), settings: processor.Settings{
		ID: component.MustNewID("symreplay"), TelemetrySettings: componenttest.NewNopTelemetrySettings(),
	}}
	require.NoError(t, s.config.Validate())
	require.NoError(t, s.start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { assert.NoError(t, s.shutdown(context.Background())) })
	return s
}

func overRoot(t testing.TB) (s *symbolizer, root string) {
	root = t.TempDir()
	build.Write(t, "lib.full", root, build.ID()+"/executable")
	return started(t, map[string]any{"roots": []string{root}}), root
}

func stackAfter(t *testing.T, s *symbolizer, p *profiletest.Profile) []string {
	out, err := s.process(t.Context(), p.Profiles)
	require.NoError(t, err)
	return profiletest.Stack(t, out)
}

func TestFrames(t *testing.T) {
	s, root := overRoot(t)
	const debugOnly, garbled backendtest.Build = 2, 3
	debugOnly.Write(t, "lib.debug", root, debugOnly.ID()+"/debuginfo")
	require.NoError(t, os.WriteFile(filepath.Join(root, "lib.so"), bytes.ReplaceAll(garbled.File("lib.full"), []byte("exported"), []byte("exp\xffrted")), 0o644))

	p := profiletest.New()
	m := p.Mapping(build.ID(), 0x1000, 0x1000)
	var want []string
	add := func(_ pprofile.Location, frame string) { want = append(want, frame) }
	add(p.Native(m, backendtest.Hidden), hidden)
	add(p.Native(m, backendtest.Exported), "exported_BUILD0001 /src/lib.c:16") // and no step back
	add(p.Frame("", p.Mapping(build.ID(), 0x7f0000001000, 0x1000), 0x7f0000000000+backendtest.Hidden), hidden)
	add(p.Frame("kernel", m, backendtest.Hidden), "")
	add(p.Frame("abort-marker", 0, 3), "")
	add(p.Native(m, 0xfff), "symreplay.reason=unmapped")
	add(p.Native(m, 0x9000), "symreplay.reason=unmapped")
	add(p.Native(0, backendtest.Hidden), "symreplay.reason=unmapped")
	add(p.Native(99, backendtest.Hidden), "symreplay.reason=unmapped")
	add(p.Native(-1, backendtest.Hidden), "symreplay.reason=unmapped")
	add(p.Native(p.Mapping("", 0x1000, 0x1000), backendtest.Hidden), "symreplay.reason=wrong-build") // by its hash
	add(p.Native(p.Mapping("../..", 0x1000, 0x1000), backendtest.Hidden), "symreplay.reason=no-file")
	add(p.Native(p.Mapping("abcd", 0x1000, 0x1000), backendtest.Hidden), "symreplay.reason=wrong-build")
	add(p.Native(p.Mapping(garbled.ID(), 0x1000, 0x1000), backendtest.Exported), "exp\uFFFDrted_BUILD0003 /src/lib.c:16")
	add(p.Native(p.Mapping(debugOnly.ID(), 0x1000, 0x1000), backendtest.Exported), "exported_BUILD0002 /src/lib.c:16, symreplay.flags=name-inferred")
	p.Named("native", "kept")
	want = append(want, "kept :0")
	assert.Equal(t, want, stackAfter(t, s, p))

	// A second Collector on the way changes nothing.
	before := pprofile.NewProfiles()
	p.CopyTo(before)
	assert.Equal(t, want, stackAfter(t, s, p))
	assert.Equal(t, before.Dictionary().StringTable().AsRaw(), p.Dictionary().StringTable().AsRaw())
	assert.Equal(t, before.Dictionary().AttributeTable().Len(), p.Dictionary().AttributeTable().Len())
}

func TestAFileWithoutAGNUBuildID(t *testing.T) {
	s, root := overRoot(t)
	file := build.File("lib.full")
	sum := sha256.Sum256(binary.BigEndian.AppendUint64(slices.Concat(file[:4096], file[len(file)-4096:]), uint64(len(file))))
	p := profiletest.New()
	p.Hash = hex.EncodeToString(sum[:16])
	build.Write(t, "lib.full", root, p.Hash+"/executable")
	p.Native(p.Mapping("", 0x1000, 0x1000), backendtest.Hidden)
	assert.Equal(t, []string{hidden}, stackAfter(t, s, p))
	var firstLines []int64
	for _, f := range p.Dictionary().FunctionTable().All() {
		firstLines = append(firstLines, f.StartLine())
	}
	assert.Equal(t, []int64{0, 4, 9}, firstLines)
}

func TestTenantsShareNoIndex(t *testing.T) {
	_, root := overRoot(t)
	dir := t.TempDir()
	name := func(tenant string, roots ...string) []string {
		p := profiletest.New()
		p.Native(p.Mapping(build.ID(), 0x1000, 0x1000), backendtest.Hidden)
		return stackAfter(t, started(t, map[string]any{"roots": roots, "indexes": map[string]any{"dir": dir, "tenant": tenant}}), p)
	}
	assert.Equal(t, []string{hidden}, name("a", root))
	assert.Equal(t, []string{hidden}, name("a"))
	assert.Equal(t, []string{"symreplay.reason=no-file"}, name("b"))
}

func TestSlowFilePassesThroughAndIsNamedLater(t *testing.T) {
	ready := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "secret", r.Header.Get("X-Token"))
		<-ready
		_, _ = w.Write(build.File("lib.full"))
	}))
	defer server.Close()
	s := started(t, map[string]any{"wait": "50ms", "lines": false, "debuginfod": map[string]any{
		"urls": []string{server.URL}, "cache_dir": t.TempDir(), "headers": map[string]any{"x-token": "secret"},
	}})
	p := profiletest.New()
	p.Native(p.Mapping(build.ID(), 0x1000, 0x1000), backendtest.Hidden)
	assert.Equal(t, []string{"symreplay.degraded=true, symreplay.reason=loading"}, stackAfter(t, s, p))
	close(ready)
	s.config.Wait = time.Minute
	assert.Equal(t, []string{"hidden_BUILD0001 :0"}, stackAfter(t, s, p))
	assert.EqualValues(t, 1, s.files.Stats().Loads)
}

func TestBadConfigs(t *testing.T) {
	require.NoError(t, componenttest.CheckConfigStruct(NewFactory().CreateDefaultConfig()))
	for want, values := range map[string]map[string]any{
		"nowhere to find":  {},
		"must be positive": {"roots": []string{"."}, "budget_mib": 0},
		"over the limit":   {"roots": []string{"."}, "budget_mib": int64(1) << 50},
		"not an http":      {"debuginfod": map[string]any{"urls": []string{"ftp://127.0.0.1"}, "cache_dir": t.TempDir()}},
	} {
		assert.ErrorContains(t, configOf(t, values).Validate(), want)
	}
	s := &symbolizer{config: configOf(t, map[string]any{"roots": []string{"absent"}})}
	assert.ErrorContains(t, s.start(t.Context(), componenttest.NewNopHost()), "absent")
	assert.NoError(t, s.shutdown(t.Context()))
}

// FuzzProcess is for indexes that point anywhere.
func FuzzProcess(f *testing.F) {
	s, _ := overRoot(f)
	p := profiletest.New()
	loc := p.Native(p.Mapping(build.ID(), 0x1000, 0x1000), backendtest.Hidden)
	loc.AttributeIndices().Append(-1, 99)
	loc.Lines().AppendEmpty().SetFunctionIndex(99)
	p.Dictionary().AttributeTable().At(0).SetKeyStrindex(99)
	p.Named("cpython", "main")
	seed, err := new(pprofile.ProtoMarshaler).MarshalProfiles(p.Profiles)
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if in, err := new(pprofile.ProtoUnmarshaler).UnmarshalProfiles(data); err == nil {
			locations := in.Dictionary().LocationTable().Len()
			out, err := s.process(t.Context(), in)
			require.NoError(t, err)
			require.Equal(t, locations, out.Dictionary().LocationTable().Len())
		}
	})
}
