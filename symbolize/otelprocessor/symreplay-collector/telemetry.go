package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/service/telemetry"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// telemetryConfig is service::telemetry. The Collector's usual implementation,
// otelconftelemetry, would add the AWS and Kubernetes clients to the build.
type telemetryConfig struct {
	Logs struct {
		Level zapcore.Level `mapstructure:"level"`
	} `mapstructure:"logs"`
	Metrics struct {
		// Endpoint is where /metrics is served to Prometheus; empty for nowhere.
		Endpoint string `mapstructure:"endpoint"`
	} `mapstructure:"metrics"`
}

func newTelemetryFactory() telemetry.Factory {
	return telemetry.NewFactory(func() component.Config { return new(telemetryConfig) },
		telemetry.WithCreateLogger(createLogger), telemetry.WithCreateMeterProvider(createMeterProvider))
}

func createLogger(_ context.Context, set telemetry.LoggerSettings, config component.Config) (*zap.Logger, component.ShutdownFunc, error) {
	c := zap.NewProductionConfig()
	c.Level.SetLevel(config.(*telemetryConfig).Logs.Level)
	c.Encoding, c.EncoderConfig.EncodeTime, c.DisableStacktrace = "console", zapcore.ISO8601TimeEncoder, true
	logger, err := set.BuildZapLogger(c)
	return logger, nil, err
}

// meterProvider owns the server of its metrics.
type meterProvider struct {
	*metric.MeterProvider
	server *http.Server
}

func (p meterProvider) Shutdown(ctx context.Context) error {
	return errors.Join(p.server.Shutdown(ctx), p.MeterProvider.Shutdown(ctx))
}

func createMeterProvider(_ context.Context, set telemetry.MeterSettings, config component.Config) (telemetry.MeterProvider, error) {
	endpoint := config.(*telemetryConfig).Metrics.Endpoint
	if endpoint == "" {
		return metric.NewMeterProvider(), nil
	}
	registry := prometheus.NewRegistry()
	reader, err := exporter.New(exporter.WithRegisterer(registry), exporter.WithoutScopeInfo())
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", endpoint)
	if err != nil {
		return nil, fmt.Errorf("service::telemetry::metrics::endpoint: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			set.Logger.Error("Metrics are no longer served", zap.Error(err))
		}
	}()
	return meterProvider{metric.NewMeterProvider(metric.WithReader(reader)), server}, nil
}
