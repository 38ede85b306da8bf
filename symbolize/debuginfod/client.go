package debuginfod

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/symreplay/symreplay/symbolize"
)

const (
	maxBuildID   = 128 // bytes
	maxRedirects = 10
)

// Client is a symbolize.Finder over debuginfod servers and a cache on disk. It
// is safe for concurrent use, and needs no closing.
type Client struct {
	config  Config
	servers []*url.URL
	http    http.Client
	cache   cache
}

// New checks config and returns a Client. It touches neither network nor disk.
func New(config Config) (*Client, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, fmt.Errorf("debuginfod: %w", err)
	}
	c := &Client{config: config, cache: cache{dir: config.CacheDir, limit: config.MaxCacheSize}}
	c.http = http.Client{Transport: config.Transport, CheckRedirect: c.checkRedirect}
	for i, text := range config.URLs {
		server, err := parseServer(text)
		if err != nil {
			return nil, fmt.Errorf("debuginfod: server %d: %w", i+1, err)
		}
		c.servers = append(c.servers, server)
	}
	return c, nil
}

func (c *Client) checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("more than the limit of %d redirects", maxRedirects)
	}
	if first := via[0].URL; req.URL.Host != first.Host || req.URL.Scheme != first.Scheme {
		for name := range c.config.Header {
			req.Header.Del(name)
		}
	}
	return nil
}

// artifact is a file as the protocol and the cache both name it.
type artifact struct{ buildID, kind string }

var kinds = map[symbolize.Kind]string{symbolize.KindBinary: "executable", symbolize.KindDebug: "debuginfo"}

// Find returns the open file with id's build ID, from the cache or else from a
// server; id.Path is not used. All servers are asked at once, and the first to
// answer is read. If its file fails, the next one's is.
//
// The error wraps fs.ErrNotExist only if every server said that it has no such
// file, and symbolize.ErrWrongBuild if one sent another. Failures are not
// remembered: symbolize.Files does that.
func (c *Client) Find(ctx context.Context, id symbolize.FileID, want symbolize.Kind) (symbolize.Source, error) {
	a := artifact{strings.ToLower(id.BuildID), kinds[want]}
	if raw, err := hex.DecodeString(a.buildID); err != nil || len(raw) == 0 || len(raw) > maxBuildID || a.kind == "" {
		return symbolize.Source{}, fmt.Errorf("debuginfod: %s with build ID %.64q: %w", want, id.BuildID, fs.ErrNotExist)
	}
	file := c.cache.open(a)
	if file == nil {
		var err error
		if file, err = c.fetch(ctx, a); err != nil {
			return symbolize.Source{}, fmt.Errorf("debuginfod: %s %s: %w", a.kind, a.buildID, err)
		}
	}
	return symbolize.Source{File: file, Path: file.Name()}, nil
}

func (c *Client) fetch(ctx context.Context, a artifact) (*os.File, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.config.MaxTime, fmt.Errorf("took longer than the limit of %v", c.config.MaxTime))
	defer cancel() // also closes the answers that are not read
	answers := make(chan *download, len(c.servers))
	for _, server := range c.servers {
		go func() { answers <- c.ask(ctx, server, a) }()
	}
	var failures []error
	for range c.servers {
		d := <-answers
		if d.err == errNotFound {
			continue
		}
		if d.err == nil {
			var file *os.File
			if file, d.err = c.cache.store(a, d.copyTo); d.err == nil {
				return file, nil
			}
		}
		d.cancel(nil)
		failures = append(failures, fmt.Errorf("%s: %w", d.server.Redacted(), d.err))
	}
	if len(failures) == 0 {
		return nil, fs.ErrNotExist
	}
	return nil, errors.Join(failures...)
}
