package debuginfod

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/symreplay/symreplay/internal/read/input"
)

const (
	defaultTimeout = 90 * time.Second // as in elfutils
	defaultMaxTime = 20 * time.Minute
	defaultMaxSize = 8 << 30
)

// Config says whom a Client asks, and how much it puts up with. A zero field
// means its default.
type Config struct {
	// URLs lists the servers, such as "https://debuginfod.example.com". With
	// none, only the cache is read.
	URLs []string
	// CacheDir is where downloads are kept, as BUILDID/executable and
	// BUILDID/debuginfo. It can be shared with other processes, elfutils'
	// included. The default is debuginfod_client in the user's cache folder.
	CacheDir string
	// MaxCacheSize is how many bytes CacheDir may hold before the builds that
	// were least recently used are deleted. By default nothing is deleted.
	MaxCacheSize int64
	// Timeout is how long a server may take to answer, and then to send each
	// 100 KB. The default is 90 seconds.
	Timeout time.Duration
	// MaxTime bounds one Find as a whole. The default is 20 minutes.
	MaxTime time.Duration
	// MaxSize is the size of the largest file to accept. The default is 8 GiB.
	MaxSize int64
	// Header is sent to each server, but not to another host that it redirects to.
	Header http.Header
	// Transport makes the requests. The default is http.DefaultTransport.
	Transport http.RoundTripper
}

// ConfigFromEnv reads the variables that elfutils' client reads:
// DEBUGINFOD_URLS (separated by spaces), DEBUGINFOD_CACHE_PATH,
// DEBUGINFOD_TIMEOUT and DEBUGINFOD_MAXTIME (seconds), DEBUGINFOD_MAXSIZE
// (bytes) and DEBUGINFOD_HEADERS_FILE. It leaves out servers that are listed under
// "ima:enforcing", since signatures are not checked here.
func ConfigFromEnv() (Config, error) {
	c := Config{CacheDir: os.Getenv("DEBUGINFOD_CACHE_PATH")}
	enforcing := false
	for word := range strings.FieldsSeq(os.Getenv("DEBUGINFOD_URLS")) {
		if policy, ok := strings.CutPrefix(word, "ima:"); ok {
			enforcing = policy == "enforcing"
		} else if !enforcing {
			c.URLs = append(c.URLs, word)
		}
	}
	for _, v := range []struct {
		name string
		bits int
		set  func(int64)
	}{
		{"DEBUGINFOD_TIMEOUT", 32, func(n int64) { c.Timeout = time.Duration(n) * time.Second }},
		{"DEBUGINFOD_MAXTIME", 32, func(n int64) { c.MaxTime = time.Duration(n) * time.Second }},
		{"DEBUGINFOD_MAXSIZE", 64, func(n int64) { c.MaxSize = n }},
	} {
		if text := strings.TrimSpace(os.Getenv(v.name)); text != "" {
			n, err := strconv.ParseInt(text, 10, v.bits)
			if err != nil {
				return Config{}, fmt.Errorf("%s: %q is not a whole number of a usable size", v.name, text)
			}
			v.set(max(n, 0))
		}
	}
	if path := os.Getenv("DEBUGINFOD_HEADERS_FILE"); path != "" {
		var err error
		if c.Header, err = readHeaders(path); err != nil {
			return Config{}, fmt.Errorf("DEBUGINFOD_HEADERS_FILE: %w", err)
		}
	}
	return c, nil
}

// readHeaders reads lines of the form "Name: value".
func readHeaders(path string) (http.Header, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	header := http.Header{}
	lines := bufio.NewScanner(input.Text(file))
	for n := 1; lines.Scan(); n++ {
		name, value, ok := strings.Cut(lines.Text(), ":")
		if name = strings.TrimSpace(name); ok && name != "" {
			header.Add(name, strings.TrimSpace(value))
		} else if ok || name != "" {
			// The line itself may be a secret.
			return nil, fmt.Errorf("%s:%d: not of the form \"Name: value\"", path, n)
		}
	}
	return header, lines.Err()
}

// withDefaults fills in the zero fields.
func (c Config) withDefaults() (Config, error) {
	if c.MaxCacheSize < 0 || c.Timeout < 0 || c.MaxTime < 0 || c.MaxSize < 0 {
		return c, errors.New("a size or a time is negative")
	}
	c.Timeout, c.MaxTime, c.MaxSize = cmp.Or(c.Timeout, defaultTimeout), cmp.Or(c.MaxTime, defaultMaxTime), cmp.Or(c.MaxSize, defaultMaxSize)
	c.Header = c.Header.Clone()
	if c.CacheDir == "" {
		dir, err := os.UserCacheDir()
		if err != nil {
			return c, fmt.Errorf("no cache folder was given, and %w", err)
		}
		c.CacheDir = filepath.Join(dir, "debuginfod_client")
	}
	return c, nil
}

// parseServer takes a URL without a scheme to be HTTP, as elfutils does.
func parseServer(text string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil {
		// The error's own text would repeat a password.
		return nil, errors.Unwrap(err)
	}
	if u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, fmt.Errorf("%s is not an http or https URL", u.Redacted())
	}
	return u, nil
}
