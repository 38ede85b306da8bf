package browser

import (
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/symreplay/symreplay/internal/testsupport/testenv"
	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/pprof"
)

const speedscope = "speedscope@1.25.0"

func TestSpeedscopeImportsPerfScript(t *testing.T) {
	dir := t.TempDir()
	out, err := exec.Command(testenv.Tool(t, "npm"), "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", speedscope).CombinedOutput()
	testenv.Need(t, err == nil, "npm could not install "+speedscope+": "+string(out))
	script := writeFile(t, "demo.txt", func(w io.Writer) error { return pprof.WritePerfScript(t.Context(), w, demo(t), symbolize.TiersAsNamed) })

	b := newTab(t)
	b.do(chromedp.Navigate("file://"+filepath.Join(dir, "node_modules/speedscope/dist/release/index.html")),
		chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{script}), chromedp.WaitNotPresent(chromedp.CSS("input[type=file]")))
	_, err = chromedp.Run(b.ctx, chromedp.Poll[bool]("document.body.innerText.includes('Sandwich')"))
	require.NoError(t, err)
	b.press("3") // the table of functions
	b.do(chromedp.WaitVisible(chromedp.CSS("table td")))
	_, err = chromedp.Run(b.ctx, chromedp.Poll[bool]("document.body.innerText.includes('render_page')"))
	require.NoError(t, err)
	shown := b.text("body")
	for _, want := range []string{"sort_rows", "hash_step", "checksum [size-inferred]", "[not-in-jit-map in jit-15233.dump]"} {
		assert.True(t, strings.Contains(shown, want), "%s is not in %s", want, shown)
	}
	assert.Regexp(t, `\(100%\) \S+ \(<?0[\d.]*%\) _start`, shown, "the stacks are whole")
}
