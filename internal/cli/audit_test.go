package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAuditVerb(t *testing.T) {
	const fixtures = "../../elfsym/testdata/"
	audit := func(wantStatus int, stdin []byte, args ...string) string {
		var out bytes.Buffer
		require.Equal(t, wantStatus, run(t.Context(), append([]string{"audit"}, args...), bytes.NewReader(stdin), &out, &out), out.String())
		return out.String()
	}
	data, err := os.ReadFile(fixtures + "symbols/x86_64.so")
	require.NoError(t, err)
	var got struct{ Sizeless []struct{ Name, Addr string } }
	require.NoError(t, json.Unmarshal([]byte(audit(0, data, "--json", "-")), &got))
	assert.Equal(t, []struct{ Name, Addr string }{{"no_size", "0x620"}, {"no_type", "0x640"}, {"framed", "0x740"}, {"last", "0x780"}}, got.Sizeless)

	text := audit(0, nil, fixtures+"symbols/x86_64.so")
	assert.Contains(t, text, "Symbols without .size: 4 in 112 bytes (21.9% of the code)")
	assert.Contains(t, text, "between first and local_one")
	assert.Contains(t, text, "--all lists them")
	assert.NotContains(t, audit(0, nil, "--all", fixtures+"symbols/x86_64.so"), "--all lists them")
	assert.Contains(t, audit(0, nil, fixtures+"symbols/stripped.so"), "install its debug package")

	assert.Equal(t, 4, strings.Count(audit(0, nil, fixtures+"debugfile/id.so"), ": none\n"))
	assert.Contains(t, audit(0, nil, "--json", fixtures+"debugfile/id.so"), `"sizeless":[],"untyped":[],"unnamed":[],"no_unwind":[]`)
	assert.Contains(t, audit(1, nil, "audit.go"), "audit.go")
	audit(2, nil)
}
