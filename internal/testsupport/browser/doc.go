// Package browser tests the page, and the text that other viewers import, in
// headless Chromium. It is a module of its own, to keep the browser's driver out of
// the library's dependencies.
//
//	go test -C internal/testsupport/browser .                 # needs chromium; npm for speedscope
//	go test -C internal/testsupport/browser -bench Million .  # a large page's size and speed
//	go test -C internal/testsupport/browser -run Picture -picture ../../../docs/page.png .
package browser
