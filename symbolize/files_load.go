package symbolize

import (
	"context"
	"io/fs"
	"time"
)

// loadTimeout frees a file from a Finder that waits for ever.
const loadTimeout = 30 * time.Minute

// load is one fetching of a file, and then its entry in the cache.
type load struct {
	path string // that was asked for
	done chan struct{}
	// The rest is guarded by Files.mu. Once done, file or miss is set.
	file *binaryFile
	miss *fileMiss
	// waiters keeps the file from being dropped before those who waited for it
	// have used it, which under a small budget could go on for ever.
	waiters int
}

// loadKey gives the files of one build the same key.
func loadKey(id FileID) FileID {
	if id.BuildID != "" {
		id.Path = ""
	}
	return id
}

// await is the slow path of pin: it starts a load, or joins one.
func (r *fileRef) await(ctx context.Context) (pinnedFile, error) {
	f := r.files
	id, err := r.id.canonical()
	for waited := false; ; waited = true {
		if err == nil && f.life.Err() != nil {
			err = fs.ErrClosed
		}
		if err != nil {
			return pinnedFile{miss: f.newMiss(err)}, nil
		}
		if err := ctx.Err(); err != nil {
			return pinnedFile{}, err
		}
		p, l := r.join(ctx, id)
		if l != nil {
			select {
			case <-l.done:
			case <-ctx.Done():
			case <-f.life.Done():
			}
			p = r.leave(l, id)
		}
		if p.ok() || p.miss != nil {
			r.learn(p)
			p.waited = waited || l != nil
			return p, nil
		}
	}
}

func (r *fileRef) learn(p pinnedFile) {
	r.file.Store(p.file)
	r.miss.Store(p.miss)
}

// join returns what the cache knows already, or else the load to wait for.
func (r *fileRef) join(ctx context.Context, id FileID) (pinnedFile, *load) {
	f := r.files
	f.mu.Lock()
	defer f.mu.Unlock()
	listed := f.refs.register(r, f.settings.Budget)
	if miss := listed.miss.Load(); miss.holds() {
		return pinnedFile{miss: miss}, nil
	}
	l := f.loads[loadKey(id)]
	if l == nil {
		l = &load{path: id.Path, done: make(chan struct{})}
		f.loads[loadKey(id)] = l
		f.stats.Loading++
		go f.run(context.WithoutCancel(ctx), l, id, listed)
	}
	if l.file != nil {
		return l.enter(), nil
	}
	l.waiters++
	return pinnedFile{}, l
}

// leave ends the wait for a load, and returns its outcome if that answers id.
func (r *fileRef) leave(l *load, id FileID) pinnedFile {
	r.files.mu.Lock()
	defer r.files.mu.Unlock()
	l.waiters--
	switch {
	case l.file != nil && l.file.listed:
		return l.enter()
	case l.path == id.Path:
		return pinnedFile{miss: l.miss}
	}
	return pinnedFile{}
}

// enter cannot fail, since a file is unlisted, under the lock that the caller
// holds, before its gate is closed.
func (l *load) enter() pinnedFile {
	ticket, _ := l.file.gate.Enter()
	return pinnedFile{file: l.file, ticket: ticket}
}

// run loads a file. It goes on if all who wait give up, or a file that takes
// longer than a request's deadline would never arrive.
func (f *Files) run(ctx context.Context, l *load, id FileID, first *fileRef) {
	ctx, cancel := f.loadContext(ctx)
	defer cancel()
	start := time.Now()
	b, err := f.openBinary(ctx, id)

	f.mu.Lock()
	closed := f.life.Err() != nil
	if closed {
		err = fs.ErrClosed
	}
	f.stats.Loading--
	f.stats.LoadTime += time.Since(start)
	if err != nil {
		l.miss = f.newMiss(err)
		first.miss.Store(l.miss)
		delete(f.loads, loadKey(id))
		f.stats.FailedLoads++
	} else {
		l.file, b.listed = b, true
		f.stats.Loads++
		f.stats.Files++
	}
	f.mu.Unlock()

	switch {
	case err == nil:
		var turn mappingTurn
		turn.take()
		f.makeRoom(b)
		turn.leave()
	case b != nil:
		b.close()
	}
	close(l.done)
}

// loadContext keeps the values of ctx, and ends when the Files is closed.
func (f *Files) loadContext(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	stop := context.AfterFunc(f.life, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
