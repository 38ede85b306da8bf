package otelprocessor

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/xconsumer"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper/xprocessorhelper"
	"go.opentelemetry.io/collector/processor/xprocessor"
)

// NewFactory returns the factory of the processor type "symreplay". Each
// processor that it makes has a cache of its own.
func NewFactory() processor.Factory {
	return xprocessor.NewFactory(component.MustNewType("symreplay"), defaultConfig,
		xprocessor.WithProfiles(createProfiles, component.StabilityLevelAlpha))
}

func defaultConfig() component.Config {
	return &Config{
		Debuginfod: DebuginfodConfig{MaxCacheMiB: 10 << 10},
		Indexes:    IndexesConfig{MaxMiB: 10 << 10},
		BudgetMiB:  1 << 10, MissTTL: time.Minute, Wait: 3 * time.Second, Lines: true,
	}
}

func createProfiles(ctx context.Context, set processor.Settings, config component.Config, next xconsumer.Profiles) (xprocessor.Profiles, error) {
	s := &symbolizer{config: config.(*Config), settings: set}
	return xprocessorhelper.NewProfiles(ctx, set, config, next, s.process,
		xprocessorhelper.WithStart(s.start), xprocessorhelper.WithShutdown(s.shutdown),
		xprocessorhelper.WithCapabilities(consumer.Capabilities{MutatesData: true}))
}
