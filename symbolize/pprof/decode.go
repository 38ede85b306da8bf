package pprof

import (
	"errors"
	"fmt"
	"io"

	"github.com/google/pprof/profile"

	"github.com/symreplay/symreplay/internal/read/cursor"
	"github.com/symreplay/symreplay/internal/read/input"
	"github.com/symreplay/symreplay/internal/read/protowire"
)

// A profile is decoded whole, and an entry of four bytes becomes hundreds in
// memory. Large real profiles have a tenth of each of these.
const (
	maxBytes   = 512 << 20
	maxEntries = 8 << 20
	maxDepth   = 1 << 16
	maxNumbers = 128 << 20
)

const sectionName = "pprof profile"

var errDamaged = errors.New("the pprof profile is damaged or cut short")

// load reads a whole profile and decodes it in one of two ways. One that is cut
// short has no readable part, because writers put the strings last.
func load[T any](in *input.Stream, decode func([]byte) (*T, error)) (decoded *T, data []byte, err error) {
	head := in.Head()
	legacy := input.IsLegacyPprof(head)
	if !legacy && input.Describe(head) != input.Pprof {
		return nil, nil, input.WrongKind(in.Name, input.Pprof, head)
	}
	data, err = io.ReadAll(io.LimitReader(in, maxBytes+1))
	if err == nil && legacy {
		data, err = fromLegacy(data)
	}
	if err == nil {
		decoded, err = decode(data)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	return decoded, data, nil
}

func readWhole(data []byte) (*profile.Profile, error) {
	if err := checkFields(data); err != nil {
		return nil, err
	}
	return parse(data)
}

func parse(data []byte) (*profile.Profile, error) {
	p, err := profile.ParseUncompressed(data)
	if err == nil {
		err = p.CheckValid()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return p, nil
}

// checkFields walks the fields without decoding them, to count them before
// memory is spent and to give the place of damage, which pprof's parser omits.
func checkFields(data []byte) error {
	if len(data) > maxBytes {
		return fmt.Errorf("the profile exceeds the limit on size, %d MiB", maxBytes>>20)
	}
	c := cursor.New(sectionName, data, false)
	entries, numbers := 0, 0
	for c.Len() > 0 && c.Err() == nil {
		field, body := nextField(&c)
		entries++
		if field == profileComment {
			entries += countNumbers(body.Rest())
		}
		depth := 0
		for (field == profileSample || field == profileLocation) && body.Len() > 0 && body.Err() == nil {
			switch inner, packed := nextField(&body); {
			case field == profileSample && inner == sampleLabel || field == profileLocation && inner == locationLine:
				entries++
			case field == profileSample:
				n := max(countNumbers(packed.Rest()), 1)
				numbers += n
				if inner == sampleLocation {
					depth += n
				}
			}
		}
		switch {
		case body.Err() != nil:
			return body.Err()
		case entries > maxEntries:
			return fmt.Errorf("the profile exceeds the limit on samples, labels, locations and other entries, %d", maxEntries)
		case depth > maxDepth:
			return fmt.Errorf("the sample that ends at offset %#x exceeds the limit on a stack's depth, %d", c.Off(), maxDepth)
		case numbers > maxNumbers:
			return fmt.Errorf("the profile exceeds the limit on the locations and values in all samples, %d", maxNumbers)
		}
	}
	return c.Err()
}

// countNumbers counts packed varints by their last bytes.
func countNumbers(packed []byte) (n int) {
	for _, b := range packed {
		n += int(^b >> 7)
	}
	return n
}

// nextField steps over one field. The body is empty unless the field has a length.
func nextField(c *cursor.Cursor) (field uint64, body cursor.Cursor) {
	field, _, body = protowire.Next(c)
	return field, body
}
