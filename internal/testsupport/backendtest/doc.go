// Package backendtest has what the tests of Files, of its finders and of the
// Collector processor share: any number of distinct small binaries, and
// elfutils' real debuginfod.
//
// Debian 12's server cannot be told to listen on loopback alone. So a test that
// starts it runs in a network namespace of its own, which has no other
// interface: nothing can reach the server, and nothing can leave.
package backendtest
