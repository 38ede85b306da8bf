// Package symbolize names addresses as of the moment they were sampled, and says
// why when it cannot.
//
// Everything that names addresses is a [Resolver]. A miss is a [Result] with a
// [Reason], and a guess bears [Flags]; neither is an error.
//
// A script opens one source, and asks:
//
//	elf, err := symbolize.OpenELF("./server")
//	if err != nil {
//		log.Fatal(err)
//	}
//	defer elf.Close()
//	res, err := elf.Lookup(ctx, symbolize.Query{Addr: 0x4011a6})
//
// The sources are [OpenELF], [OpenPerfMap], [OpenJitdump], [OpenKallsyms],
// [OpenPID] and [OpenSelf]. [Chain] joins them with one's own.
//
// A profiler tells a [Process] what was mapped when, and has it unwind and name
// raw samples. A backend, which has build IDs and file offsets from other hosts,
// keeps a [Files] over a [Finder]. A recording is read by one of the packages
// perfdata, v8log and pprof as a [Recording], whose samples a [Tally] counts.
//
// Addresses are of three kinds, and each name says which it takes: a process
// address, an ELF virtual address, or a file offset. Ranges are half-open.
package symbolize
