package cli

import (
	"context"
	"io"

	"github.com/symreplay/symreplay/symbolize"
	"github.com/symreplay/symreplay/symbolize/page"
)

// gatherPage reads rec to its end. The page keeps every frame, and opens folded
// as a report's text is.
func gatherPage(ctx context.Context, s *shell, title string, rec symbolize.Recording, tiers symbolize.Tiers, fold foldFlag) (writeFunc, error) {
	p := page.Page{Title: title, Tiers: tiers, Fold: fold.or(foldAll)}
	if err := p.AddAll(ctx, rec); err != nil {
		return nil, err
	}
	p.SetSummary(s.withWarnings(rec.Summary()))
	return func(_ context.Context, w io.Writer) error { return p.Write(w) }, nil
}
