package recording

import (
	"context"
	"iter"

	"github.com/symreplay/symreplay/internal/sample"
	"github.com/symreplay/symreplay/symbolize"
)

// Fold returns rec with each stack folded, as a [symbolize.Folder] does it. A Tally and a
// page fold for themselves; this is for other output. Closing the result closes rec.
func Fold(rec symbolize.Recording, fold symbolize.Fold) symbolize.Recording {
	if fold == 0 {
		return rec
	}
	return &folded{Recording: rec, folder: symbolize.Folder{Fold: fold}}
}

type folded struct {
	symbolize.Recording
	folder symbolize.Folder
	sample symbolize.Sample
}

func (r *folded) JITCode(pid int) iter.Seq[symbolize.JITCode] { return jitCode(r.Recording, pid) }

func (r *folded) Next(ctx context.Context) (*symbolize.Sample, error) {
	s, err := r.Recording.Next(ctx)
	if err != nil {
		return nil, err
	}
	sample.ExpandStack(s)
	buffer := r.sample.Stack[:0]
	r.sample = *s
	r.sample.Stack = r.folder.Append(buffer, s.Stack)
	return &r.sample, nil
}
