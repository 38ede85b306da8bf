package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

// checkOutput fails if a file plainly cannot be made at path.
func checkOutput(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s: it is a folder, not a file", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return outputError(path, err)
	}
	return nil
}

// writeWhole leaves at path either all of data or what was there before, also
// when the disk fills or the user interrupts.
func writeWhole(ctx context.Context, path string, data []byte) error {
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		// A device or a pipe must not be replaced.
		return outputError(path, os.WriteFile(path, data, 0))
	}
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	// Signals wait while there is a temporary file to remove.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	var mode fs.FileMode
	if old != nil {
		mode = old.Mode().Perm()
	}
	return outputError(path, replaceFile(ctx, target, data, mode))
}

// replaceFile writes data under a temporary name, and renames it unless ctx has
// ended. A zero mode means that of any new file.
func replaceFile(ctx context.Context, path string, data []byte, mode fs.FileMode) error {
	temp := filepath.Join(filepath.Dir(path), ".symreplay-"+rand.Text())
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, cmp.Or(mode, 0o666))
	if err != nil {
		return err
	}
	if mode != 0 {
		_ = file.Chmod(mode) // undoes the umask; some file systems have no modes
	}
	_, err = file.Write(data)
	if err = cmp.Or(err, file.Sync(), file.Close(), context.Cause(ctx)); err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}

// outputError names the file that the user asked for, not the temporary one.
func outputError(path string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("writing %s: %w", path, err)
}
