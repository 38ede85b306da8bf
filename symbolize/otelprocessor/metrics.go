package otelprocessor

import (
	"cmp"
	"context"
	"errors"

	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/symreplay/symreplay/symbolize"
)

// observed lists the fields of symbolize.Stats that are exported.
var observed = []struct {
	name, about string
	gauge       bool
	value       func(*symbolize.Stats) int64
}{
	{"lookups", "Lookups in files", false, func(s *symbolize.Stats) int64 { return s.Lookups }},
	{"hits", "Lookups that waited for no load", false, func(s *symbolize.Stats) int64 { return s.Hits }},
	{"loads", "Files loaded", false, func(s *symbolize.Stats) int64 { return s.Loads }},
	{"failed_loads", "Files that could not be loaded", false, func(s *symbolize.Stats) int64 { return s.FailedLoads }},
	{"indexes_made", "Indexes made", false, func(s *symbolize.Stats) int64 { return s.IndexesMade }},
	{"evictions", "Files dropped to keep to the budget", false, func(s *symbolize.Stats) int64 { return s.Evictions }},
	{"load_milliseconds", "Time spent fetching and opening files", false, func(s *symbolize.Stats) int64 { return s.LoadTime.Milliseconds() }},
	{"files", "Files held", true, func(s *symbolize.Stats) int64 { return s.Files }},
	{"loading", "Files on their way", true, func(s *symbolize.Stats) int64 { return s.Loading }},
	{"held_bytes", "Memory counted against the budget", true, func(s *symbolize.Stats) int64 { return s.Bytes }},
	{"budget_bytes", "The budget", true, func(s *symbolize.Stats) int64 { return s.Budget }},
}

// metrics reports through the Collector's own telemetry.
type metrics struct {
	instance     attribute.KeyValue
	frames       metric.Int64Counter
	registration metric.Registration
}

func newMetrics(set processor.Settings, files *symbolize.Files) (*metrics, error) {
	meter := set.MeterProvider.Meter("github.com/symreplay/symreplay/symbolize/otelprocessor")
	m := &metrics{instance: attribute.String("processor", set.ID.String())}
	var err error
	m.frames, err = meter.Int64Counter("symreplay_frames", metric.WithDescription("Native locations, by outcome: named, or the reason"))
	instruments := make([]metric.Observable, len(observed))
	for i, o := range observed {
		var failed error
		if name, about := "symreplay_"+o.name, metric.WithDescription(o.about); o.gauge {
			instruments[i], failed = meter.Int64ObservableGauge(name, about)
		} else {
			instruments[i], failed = meter.Int64ObservableCounter(name, about)
		}
		err = errors.Join(err, failed)
	}
	if err != nil {
		return nil, err
	}
	m.registration, err = meter.RegisterCallback(func(_ context.Context, observer metric.Observer) error {
		stats := files.Stats()
		for i, o := range observed {
			observer.ObserveInt64(instruments[i].(metric.Int64Observable), o.value(&stats), metric.WithAttributes(m.instance))
		}
		return nil
	}, instruments...)
	if err != nil {
		return nil, err
	}
	return m, nil
}

func (m *metrics) countFrames(ctx context.Context, counts map[symbolize.Reason]int64) {
	for reason, n := range counts {
		m.frames.Add(ctx, n, metric.WithAttributes(m.instance, attribute.String("outcome", cmp.Or(string(reason), "named"))))
	}
}
