// Package rootfs opens files whose paths come from a recording or a request.
//
// A path is resolved as if the process had called chroot: ".." stops at the
// root, and an absolute symbolic link starts again from it. That is what the
// links in a container's /proc/PID/root, or in an unpacked image, mean.
// Only regular files are opened, since opening a pipe blocks and opening a
// device can have effects.
package rootfs
