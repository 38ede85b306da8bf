// Package bench measures symreplay beside its peers, in one run, and reports the
// ratios. It is a module of its own, so that users never download the peers.
package bench
