package runtimes

import (
	"cmp"
	"slices"
	"strings"
)

// A Blob is one entry of a snapshot of HotSpot's code cache.
type Blob struct {
	Start, Size uint64
	Name        string
}

// CodeCache is what one snapshot shows of other moments than its own.
type CodeCache struct {
	// Fixed holds the blobs whose place no other code can have had, by Start and Size.
	Fixed map[[2]uint64]bool
	// Packed says that no block between its methods is free. HotSpot leaves one only
	// by freeing a method, and frees them by the hundred.
	Packed bool
}

// IsHotSpotInterpreter reports whether a name is that of the one blob that every
// snapshot of a code cache has, whoever wrote it.
func IsHotSpotInterpreter(name []byte) bool { return string(name) == "Interpreter" }

// heapGap is more than any free block in a heap of methods, and less than the way
// to the next heap.
const heapGap = 1 << 20

// SurveyCodeCache looks at a snapshot's blobs, which it sorts.
//
// The interpreter and the shared stubs are made before any method. Adapters and
// tables of stubs are made as needed: in a cache under 240 MB, or without tiers,
// they share a heap with the methods, and may lie where one did.
func SurveyCodeCache(blobs []Blob) CodeCache {
	slices.SortFunc(blobs, func(a, b Blob) int { return cmp.Compare(a.Start, b.Start) })
	cache := CodeCache{Fixed: map[[2]uint64]bool{}, Packed: true}
	methods := make([]uint64, 0, len(blobs))
	var stubs []Blob
	for i, b := range blobs {
		if !isJavaCode(b.Name) {
			stubs = append(stubs, b)
			continue
		}
		methods = append(methods, b.Start)
		if i > 0 && hasFreeBlock(blobs[i-1], b) {
			cache.Packed = false
		}
	}
	for _, b := range stubs {
		next, _ := slices.BinarySearch(methods, b.Start-min(b.Start, heapGap/4))
		amongMethods := next < len(methods) && (methods[next] < b.Start || methods[next]-b.Start < heapGap/4)
		if !amongMethods || !IsLateHotSpotStub(b.Name) {
			cache.Fixed[[2]uint64{b.Start, b.Size}] = true
		}
	}
	return cache
}

// hasFreeBlock reports whether more lies between two blobs than the tables of the
// first and the header of the second, which a map leaves out. In JDK 17 those take
// under a third of this bound, and the gaps in a cache that was swept 40 times it.
func hasFreeBlock(a, b Blob) bool {
	gap := b.Start - min(a.Start+a.Size, b.Start)
	return gap < heapGap && gap > 1024+2*a.Size+b.Size/2
}

func isJavaCode(name string) bool {
	var room [16]string
	n, ok := splitHotSpot(Unfold(room[:0], name)[0])
	if ok {
		return !n.Builtin
	}
	return strings.Contains(name, "(") // other languages allow any name for a method
}

// IsLateHotSpotStub reports whether a blob is a stub that is made when first needed.
func IsLateHotSpotStub(name string) bool {
	return hasAnyPrefix(name, "I2C/C2I adapters", "vtable ", "itable ", "native signature handlers", "C1 temporary", "nep_invoker", "upcall_stub")
}
