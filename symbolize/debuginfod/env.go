package debuginfod

import (
	"bufio"
	"cmp"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/symreplay/symreplay/internal/read/input"
	"github.com/symreplay/symreplay/internal/read/mapfile"
)

const elfutilsMissTTL = 10 * time.Minute

// ConfigFromEnv reads the settings of elfutils' client, with the meanings that
// debuginfod-client-config(7) gives them: DEBUGINFOD_URLS, DEBUGINFOD_CACHE_PATH,
// DEBUGINFOD_TIMEOUT, DEBUGINFOD_MAXTIME, DEBUGINFOD_MAXSIZE,
// DEBUGINFOD_RETRY_LIMIT, DEBUGINFOD_HEADERS_FILE, DEBUGINFOD_VERBOSE,
// DEBUGINFOD_PROGRESS, and the file cache_miss_s in the cache, without which a
// miss is remembered for ten minutes.
//
// A time or size of zero lifts that limit, and one that is not set leaves
// Config's default. Servers that are listed under "ima:enforcing" are left out,
// since signatures are not checked here.
func ConfigFromEnv() (Config, error) {
	c := Config{CacheDir: cmp.Or(os.Getenv("DEBUGINFOD_CACHE_PATH"), oldCacheDir())}
	c.MissTTL = readMissTTL(c.CacheDir)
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
		{"DEBUGINFOD_TIMEOUT", 32, func(n int64) { c.Timeout = cmp.Or(time.Duration(n)*time.Second, math.MaxInt64) }},
		{"DEBUGINFOD_MAXTIME", 32, func(n int64) { c.MaxTime = cmp.Or(time.Duration(n)*time.Second, math.MaxInt64) }},
		{"DEBUGINFOD_MAXSIZE", 64, func(n int64) { c.MaxSize = cmp.Or(n, math.MaxInt64) }},
		{"DEBUGINFOD_RETRY_LIMIT", 32, func(n int64) { c.Retries = cmp.Or(int(n), -1) }},
	} {
		if text := strings.TrimSpace(os.Getenv(v.name)); text != "" {
			n, err := strconv.ParseInt(text, 10, v.bits)
			if err != nil {
				return Config{}, fmt.Errorf("%s: %q is not a whole number of a usable size", v.name, text)
			}
			v.set(max(n, 0))
		}
	}
	for _, name := range []string{"DEBUGINFOD_VERBOSE", "DEBUGINFOD_PROGRESS"} {
		if _, set := os.LookupEnv(name); set {
			c.Log = os.Stderr
		}
	}
	if path := os.Getenv("DEBUGINFOD_HEADERS_FILE"); path != "" {
		var err error
		c.Header, err = readHeaders(path)
		if err != nil {
			return Config{}, fmt.Errorf("DEBUGINFOD_HEADERS_FILE: %w", err)
		}
	}
	return c, nil
}

// oldCacheDir returns the folder that elfutils used at first, and goes on using
// where it exists. A cache in the default folder is not given up for it.
func oldCacheDir() string {
	home, err := os.UserHomeDir()
	old := filepath.Join(home, ".debuginfod_client_cache")
	usual, _ := defaultCacheDir()
	if err != nil || !isDir(old) || isDir(usual) {
		return ""
	}
	return old
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// readMissTTL takes an unreadable control file for an absent one, as elfutils does.
func readMissTTL(dir string) time.Duration {
	if dir == "" {
		dir, _ = defaultCacheDir() // New reports the failure
	}
	file, err := mapfile.OpenRegular(filepath.Join(dir, "cache_miss_s"))
	if err != nil {
		return elfutilsMissTTL
	}
	defer file.Close()
	var seconds int32
	if _, err := fmt.Fscan(input.Text(file), &seconds); err != nil {
		return elfutilsMissTTL
	}
	return time.Duration(max(seconds, 0)) * time.Second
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
		name = strings.TrimSpace(name)
		if ok && name != "" {
			header.Add(name, strings.TrimSpace(value))
		} else if ok || name != "" {
			// The line itself may be a secret.
			return nil, fmt.Errorf("%s:%d: not of the form \"Name: value\"", path, n)
		}
	}
	return header, lines.Err()
}
