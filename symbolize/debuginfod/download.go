package debuginfod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// progressStep is how much a server must send within each Config.Timeout. Were
// any byte enough, a trickle could hold a download open until MaxTime.
const progressStep = 100_000

var errNotFound = errors.New("the server has no such file")

// download is one server's answer, or else err.
type download struct {
	server  *url.URL
	config  *Config
	ctx     context.Context
	cancel  context.CancelCauseFunc
	stalled *time.Timer
	body    io.Reader
	size    int64 // as announced; negative if it was not
	err     error
}

// ask waits for the headers of a server's answer. The answer is closed when ctx
// ends, or on cancel.
func (c *Client) ask(ctx context.Context, server *url.URL, a artifact) *download {
	d := &download{server: server, config: &c.config}
	d.ctx, d.cancel = context.WithCancelCause(ctx)
	d.stalled = time.AfterFunc(c.config.Timeout, func() {
		d.cancel(fmt.Errorf("stalled for longer than the limit of %v", c.config.Timeout))
	})
	defer d.stalled.Stop() // waiting for its turn is not the server's fault

	req, err := http.NewRequestWithContext(d.ctx, http.MethodGet, server.JoinPath("buildid", a.buildID, a.kind).String(), nil)
	if err != nil {
		d.err = d.explain(err)
		return d
	}
	req.Header.Set("User-Agent", "symreplay")
	req.Header.Set("X-DEBUGINFOD-MAXSIZE", strconv.FormatInt(c.config.MaxSize, 10))
	for name, values := range c.config.Header {
		req.Header[http.CanonicalHeaderKey(name)] = values
	}
	resp, err := c.http.Do(req)
	if err != nil {
		d.err = d.explain(err)
		return d
	}
	d.body, d.size = resp.Body, resp.ContentLength
	if size, err := strconv.ParseInt(resp.Header.Get("X-DEBUGINFOD-SIZE"), 10, 64); err == nil && d.size < 0 {
		d.size = size
	}
	switch status := resp.StatusCode; {
	case status == http.StatusNotFound || status == http.StatusGone:
		d.err = errNotFound
	case status == http.StatusNotAcceptable || status == http.StatusOK && d.size > c.config.MaxSize:
		d.err = d.tooLarge() // 406 is how a server heeds X-DEBUGINFOD-MAXSIZE
	case status != http.StatusOK:
		d.err = fmt.Errorf("HTTP status %d %s", status, http.StatusText(status))
	default:
		context.AfterFunc(d.ctx, func() { _ = resp.Body.Close() })
		return d
	}
	// An answer that is read to its end leaves the connection fit for reuse.
	if d.size >= 0 && d.size <= 4<<10 {
		_, _ = io.CopyN(io.Discard, resp.Body, 4<<10)
	}
	_ = resp.Body.Close()
	return d
}

// copyTo writes the body to w. The size limit holds for what is written, so a
// body that the transport decompresses cannot get round it.
func (d *download) copyTo(w io.Writer) error {
	defer d.stalled.Stop()
	buf := make([]byte, 64<<10)
	for total := int64(0); ; {
		d.stalled.Reset(d.config.Timeout)
		step := min(progressStep-1, d.config.MaxSize-total) + 1
		// Hiding w's ReadFrom has buf used.
		n, err := io.CopyBuffer(struct{ io.Writer }{w}, io.LimitReader(d.body, step), buf)
		switch total += n; {
		case total > d.config.MaxSize:
			return d.tooLarge()
		case err != nil:
			return fmt.Errorf("after %d bytes: %w", total, d.explain(err))
		case n == step:
		case d.size >= 0 && total != d.size:
			return fmt.Errorf("%d bytes arrived where %d were announced", total, d.size)
		default:
			return nil
		}
	}
}

func (d *download) tooLarge() error {
	return fmt.Errorf("the file is larger than the limit of %d bytes", d.config.MaxSize)
}

// explain names the limit that ended the request, if one did.
func (d *download) explain(err error) error {
	if cause := context.Cause(d.ctx); cause != nil {
		return cause
	}
	if inner, ok := errors.AsType[*url.Error](err); ok {
		return inner.Err // the caller names the server
	}
	return err
}
