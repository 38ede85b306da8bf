package debuginfod

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// elfutils remembers a miss as an empty file in the artifact's place. That says
// nothing of servers that were not asked, so a file beside ours says which were.
const askedSuffix = ".asked"

// missSize is about what a miss takes on disk, with its folder.
const missSize = 8 << 10

// fingerprint stands for a set of servers, whose URLs may hold passwords.
func fingerprint(servers []*url.URL) string {
	var names []string
	for _, server := range servers {
		names = append(names, server.Redacted())
	}
	slices.Sort(names)
	sum := sha256.Sum256([]byte(strings.Join(names, " ")))
	return hex.EncodeToString(sum[:])
}

// missed reports whether the servers lacked a within missTTL.
func (c *cache) missed(a artifact, servers []*url.URL) bool {
	info, err := os.Lstat(c.path(a))
	if err != nil || info.Size() > 0 || c.missTTL == 0 || time.Since(info.ModTime()).Abs() >= c.missTTL {
		return false
	}
	asked, err := os.ReadFile(c.path(a) + askedSuffix)
	return err != nil || string(asked) == fingerprint(servers)
}

// rememberMiss ignores failures, which only have the servers asked again.
func (c *cache) rememberMiss(a artifact, servers []*url.URL) {
	if c.missTTL == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.prune(missSize)
	c.size += missSize
	c.forgetMiss(a)
	_ = os.MkdirAll(filepath.Dir(c.path(a)), 0o700)
	// Another process may have put the real file there meanwhile.
	if file, err := os.OpenFile(c.path(a), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
		_ = os.WriteFile(c.path(a)+askedSuffix, []byte(fingerprint(servers)), 0o600)
	}
}

func (c *cache) forgetMiss(a artifact) {
	if info, err := os.Lstat(c.path(a)); err == nil && info.Size() == 0 {
		_ = os.Remove(c.path(a))
	}
	_ = os.Remove(c.path(a) + askedSuffix)
}
