// Package perftest writes perf.data recordings for tests: those that this
// machine's perf cannot make, such as big-endian and ARM ones.
package perftest

import (
	"encoding/binary"
	"encoding/hex"
	"maps"
	"math/bits"
	"slices"
	"strings"
)

// The bits of Event.SampleType.
const (
	IP = 1 << iota
	TID
	Time
	Addr
	Read
	Callchain
	ID
	CPU
	Period
	StreamID
	Raw
	Branches
	UserRegs
	UserStack
	Weight
	DataSource
	Identifier

	// Usual is what perf record -g asks for.
	Usual = IP | TID | Time | Callchain | Period
)

// The markers of a call chain.
const (
	Kernel   = 1<<64 - 128
	User     = 1<<64 - 512
	Deferred = 1<<64 - 640
)

// Event is a perf_event_attr of the software PMU. Its ID is its index plus 100.
type Event struct {
	Name                                         string
	Config                                       uint64
	SampleType, ReadFormat, BranchType, RegsMask uint64
	// PerfClock leaves out -k mono.
	PerfClock bool
	Precise   bool
}

// Recording collects records.
type Recording struct {
	BigEndian bool
	Events    []Event
	Arch      string
	Release   string
	// BuildIDs maps paths to hexadecimal IDs.
	BuildIDs map[string]string
	// Features holds more feature sections, by number.
	Features map[uint64][]byte
	// Data holds the records so far.
	Data []byte
}

// New returns a little-endian recording of cpu-clock with call chains.
func New() *Recording {
	return &Recording{Events: []Event{{Name: "cpu-clock", SampleType: Usual}}, Arch: "x86_64", BuildIDs: map[string]string{}}
}

// Encode lays out fixed-size values, and strings with their NUL and padding.
func (r *Recording) Encode(fields ...any) (out []byte) {
	var order binary.ByteOrder = binary.LittleEndian
	if r.BigEndian {
		order = binary.BigEndian
	}
	for _, field := range fields {
		if s, ok := field.(string); ok {
			field = append([]byte(s), make([]byte, 8-len(s)%8)...)
		}
		var err error
		out, err = binary.Append(out, order, field)
		if err != nil {
			panic(err)
		}
	}
	return out
}

func (r *Recording) record(typ uint32, misc uint16, fields ...any) []byte {
	body := r.Encode(fields...)
	return r.Encode(typ, misc, uint16(8+len(body)), body)
}

// Add appends a record with the given body.
func (r *Recording) Add(typ uint32, misc uint16, fields ...any) {
	r.Data = append(r.Data, r.record(typ, misc, fields...)...)
}

func (r *Recording) attr(e Event) []byte {
	flags := uint64(1<<10 | 1<<18) // freq, sample_id_all
	if !e.PerfClock {
		flags |= 1 << 25
	}
	if e.Precise {
		flags |= 2 << 15
	}
	if r.BigEndian {
		flags = bits.Reverse64(flags)
	}
	return r.Encode(uint32(1), uint32(128), e.Config, uint64(999), e.SampleType, e.ReadFormat, flags,
		[24]byte{}, e.BranchType, e.RegsMask, uint32(8192), uint32(1), [32]byte{})
}

func (r *Recording) text(s string) []byte { return r.Encode(uint32(len(r.Encode(s))), s) }

func (r *Recording) buildIDs() (out []byte) {
	for _, path := range slices.Sorted(maps.Keys(r.BuildIDs)) {
		mode := uint16(2)
		if strings.Contains(path, "vmlinux") || strings.Contains(path, ".ko") {
			mode = 1
		}
		out = append(out, r.record(67, 1<<15|mode, int32(-1), paddedID(r.BuildIDs[path], 0, 20), path)...)
	}
	return out
}

// paddedID puts a build ID and its size at the given places of a 24-byte field.
func paddedID(id string, idAt, sizeAt int) (field [24]byte) {
	n, err := hex.Decode(field[idAt:], []byte(id))
	if err != nil {
		panic(err)
	}
	field[sizeAt] = byte(n)
	return field
}

func (r *Recording) features() map[uint64][]byte {
	names := r.Encode(uint32(len(r.Events)), uint32(128))
	for i, e := range r.Events {
		names = r.Encode(names, r.attr(e), uint32(1), r.text(e.Name), uint64(100+i))
	}
	all := map[uint64][]byte{3: r.text("host"), 4: r.text(r.Release), 6: r.text(r.Arch), 12: names}
	maps.Copy(all, r.Features)
	return all
}

// Pipe returns the recording in pipe mode.
func (r *Recording) Pipe() []byte {
	out := r.Encode(uint64(magic), uint64(16))
	for i, e := range r.Events {
		out = append(out, r.record(64, 0, r.attr(e), uint64(100+i))...)
	}
	features := r.features()
	for _, n := range slices.Sorted(maps.Keys(features)) {
		out = append(out, r.record(80, 0, n, features[n])...)
	}
	return slices.Concat(out, r.buildIDs(), r.Data)
}

const magic = 0x32454c4946524550

// File returns the recording in file mode.
func (r *Recording) File() []byte {
	const header, entry = 104, 128 + 16
	var ids, attrs, table, sections []byte
	for i, e := range r.Events {
		attrs = r.Encode(attrs, r.attr(e), uint64(header+len(ids)), uint64(8))
		ids = r.Encode(ids, uint64(100+i))
	}
	data := header + len(ids) + len(attrs)
	features := r.features()
	features[2] = r.buildIDs()
	var set [4]uint64
	for _, n := range slices.Sorted(maps.Keys(features)) {
		set[n/64] |= 1 << (n % 64)
		table = r.Encode(table, uint64(data+len(r.Data)+16*len(features)+len(sections)), uint64(len(features[n])))
		sections = append(sections, features[n]...)
	}
	head := r.Encode(uint64(magic), uint64(header), uint64(entry), uint64(header+len(ids)), uint64(len(attrs)),
		uint64(data), uint64(len(r.Data)), [2]uint64{}, set)
	return slices.Concat(head, ids, attrs, r.Data, table, sections)
}
