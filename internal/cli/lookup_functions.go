package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/symreplay/symreplay/internal/text"
	"github.com/symreplay/symreplay/symbolize"
)

// withPlaces turns the text that is no address, but a place such as main+0x39, into one.
func withPlaces(ctx context.Context, queries querySeq, b *symbolize.Binary, offsets bool) querySeq {
	functions := sync.OnceValues(b.Functions)
	find := func(place string, syntaxErr error) (symbolize.Query, error) {
		list, err := functions()
		if err != nil {
			return symbolize.Query{}, err
		}
		addr, err := list.Addr(place)
		switch {
		case errors.Is(err, fs.ErrNotExist) && !strings.Contains(place, "+"):
			return symbolize.Query{}, fmt.Errorf("%w; or the name of a function", syntaxErr)
		case err != nil:
			return symbolize.Query{}, placeError{err}
		case !offsets:
			return symbolize.Query{Addr: addr}, nil
		}
		res, err := b.Lookup(ctx, symbolize.Query{Addr: addr})
		if err == nil && res.Offset == 0 {
			err = placeError{fmt.Errorf("%.200q has no known file offset; leave out --offsets", place)}
		}
		return symbolize.Query{Addr: res.Offset}, err
	}
	return func(yield func(symbolize.Query, error) bool) {
		for q, err := range queries {
			if bad, ok := errors.AsType[*symbolize.QueryError](err); ok {
				q, err = find(bad.Text, err)
			}
			if !yield(q, err) {
				return
			}
		}
	}
}

// placeError is the fault of one query, as ErrSyntax is, and stops no other.
type placeError struct{ error }

func (placeError) Unwrap() error { return symbolize.ErrSyntax }

func listFunctions(s *shell, b *symbolize.Binary, asJSON bool) error {
	functions, err := b.Functions()
	if err != nil {
		return err
	}
	for fn := range functions.All() {
		line := s.out.AvailableBuffer()
		if asJSON {
			line = fmt.Appendf(line, `{"addr":"%#x","size":%d`, fn.Start, fn.End-fn.Start)
			line = append(text.AppendField(text.AppendField(line, "function", fn.Name), "symbol", fn.Symbol), '}')
		} else {
			line = text.AppendPrintable(fmt.Appendf(line, "%#x %#x ", fn.Start, fn.End-fn.Start), fn.Name)
		}
		if _, err := s.out.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return nil
}
