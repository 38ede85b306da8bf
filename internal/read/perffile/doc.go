// Package perffile reads the records of a perf.data in time order.
//
// It knows the container (file and pipe mode, zstd, either byte order) and the
// layout of each record, and nothing of what the addresses mean. The layouts
// are those of linux/perf_event.h and of perf's perf.data-file-format.txt.
package perffile
