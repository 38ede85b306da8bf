// Package otelprocessor is an OpenTelemetry Collector processor that names the
// native frames of OTLP profiles, as OpenTelemetry's eBPF profiler sends them.
//
// Add [NewFactory] to a distribution, or run the one in ./symreplay-collector:
//
//	processors:
//	  symreplay:
//	    debuginfod:
//	      urls: [http://debuginfod:8002]
//
// A frame is looked up by its mapping's process.executable.build_id.gnu, or without
// that .go or .htlhash, and the file offset address - memory_start + file_offset.
// It gains a line for each
// function, innermost first. One that cannot be named passes through with the
// attribute symreplay.reason, and a guessed name has symreplay.flags. Frames that
// are named already, or are not native, are left alone.
//
// The processor keeps nothing but caches, so any replica can take any request. With
// indexes::dir, one that restarts needs neither the binaries nor their server.
// It is a module of its own, so that the library's users never download the
// Collector.
package otelprocessor
