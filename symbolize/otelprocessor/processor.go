package otelprocessor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/processor"
	"go.uber.org/zap"

	"github.com/symreplay/symreplay/symbolize"
)

// reasonLoading is for a frame whose file did not arrive within Config.Wait.
const reasonLoading symbolize.Reason = "loading"

// symbolizer is one instance of the processor.
type symbolizer struct {
	config   *Config
	settings processor.Settings
	files    *symbolize.Files
	metrics  *metrics
}

func (s *symbolizer) start(context.Context, component.Host) error {
	finder, err := s.config.finder()
	if err != nil {
		return err
	}
	opts := []symbolize.Option{
		symbolize.WithBudget(s.config.BudgetMiB << 20),
		symbolize.WithMissTTL(s.config.MissTTL),
		symbolize.WithWarnings(func(err error) { s.settings.Logger.Warn("A file is faulty or incomplete", zap.Error(err)) }),
	}
	if !s.config.Lines {
		opts = append(opts, symbolize.WithoutLines())
	}
	if indexes := &s.config.Indexes; indexes.Dir != "" {
		if err := os.MkdirAll(indexes.Dir, 0o777); err != nil {
			return fmt.Errorf("indexes::dir: %w", err)
		}
		store := symbolize.NewIndexDir(indexes.Dir, indexes.MaxMiB<<20)
		opts = append(opts, symbolize.WithIndexes(store, cmp.Or(indexes.Tenant, s.settings.ID.Name())))
	}
	s.files = symbolize.NewFiles(s.logged(finder), opts...)
	s.metrics, err = newMetrics(s.settings, s.files)
	return err
}

// logged reports each failed fetch, which is once for each file and miss_ttl.
func (s *symbolizer) logged(finder symbolize.Finder) symbolize.Finder {
	return symbolize.FinderFunc(func(ctx context.Context, id symbolize.FileID, want symbolize.Kind) (symbolize.Source, error) {
		src, err := finder.Find(ctx, id, want)
		if err != nil && ctx.Err() == nil {
			level := zap.WarnLevel
			if errors.Is(err, fs.ErrNotExist) {
				level = zap.DebugLevel
			}
			s.settings.Logger.Log(level, "Cannot get a file", zap.String("build_id", id.BuildID), zap.Stringer("kind", want), zap.Error(err))
		}
		return src, err
	})
}

// shutdown is called even if start was not, or failed.
func (s *symbolizer) shutdown(context.Context) (err error) {
	if s.metrics != nil {
		err = s.metrics.registration.Unregister()
	}
	if s.files != nil {
		err = errors.Join(err, s.files.Close())
	}
	return err
}

// process fails only if the sender has gone.
func (s *symbolizer) process(ctx context.Context, profiles pprofile.Profiles) (pprofile.Profiles, error) {
	dict := profiles.Dictionary()
	// A path is of use only below a root; otherwise it would just split the misses.
	frames := readFrames(dict, s.config.idAttributes(), len(s.config.Roots) > 0)
	if len(frames.locations)+len(frames.unplaced) == 0 {
		return profiles, nil
	}
	wait, cancel := context.WithTimeout(ctx, s.config.Wait)
	defer cancel()
	results, late := s.files.LookupAll(wait, frames.requests)
	if err := ctx.Err(); err != nil {
		return profiles, err
	}

	w := newWriter(dict)
	counts := map[symbolize.Reason]int64{}
	for i := range results {
		res := &results[i]
		if late != nil && res.Err == late {
			res.Reason = reasonLoading
		}
		w.write(frames.locations[i], res)
		counts[res.Reason]++
	}
	for _, u := range frames.unplaced {
		w.write(u.location, &symbolize.Result{Reason: u.reason})
		counts[u.reason]++
	}
	s.metrics.countFrames(ctx, counts)
	return profiles, nil
}
