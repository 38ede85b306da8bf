package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/pdata/pprofile/pprofileotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/symreplay/symreplay/internal/testsupport/backendtest"
	"github.com/symreplay/symreplay/symbolize/otelprocessor/internal/profiletest"
)

const asCollector = "SYMREPLAY_TEST_AS_COLLECTOR"

// TestMain lets the test binary be the Collector, which saves linking it twice.
func TestMain(m *testing.M) {
	if os.Getenv(asCollector) != "" {
		main()
		return
	}
	m.Run()
}

// backend receives what the replicas export.
type backend struct {
	pprofileotlp.UnimplementedGRPCServer
	received chan pprofile.Profiles
}

func (b *backend) Export(_ context.Context, req pprofileotlp.ExportRequest) (pprofileotlp.ExportResponse, error) {
	profiles := pprofile.NewProfiles()
	req.Profiles().CopyTo(profiles)
	b.received <- profiles
	return pprofileotlp.NewExportResponse(), nil
}

// stackThrough sends p to a replica, and describes what that exports.
func (b *backend) stackThrough(t *testing.T, replica pprofileotlp.GRPCClient, p *profiletest.Profile) []string {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := replica.Export(ctx, pprofileotlp.NewExportRequestFromProfiles(p.Profiles))
	require.NoError(t, err)
	select {
	case got := <-b.received:
		return profiletest.Stack(t, got)
	case <-ctx.Done():
		t.Fatal("nothing was exported")
		return nil
	}
}

func startBackend(t *testing.T) *backend {
	listener, err := net.Listen("tcp", "127.0.0.1:4327")
	require.NoError(t, err)
	b, server := &backend{received: make(chan pprofile.Profiles, 1)}, grpc.NewServer()
	pprofileotlp.RegisterGRPCServer(server, b)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return b
}

// startReplica runs the Collector with the configuration that is shipped.
func startReplica(t *testing.T, listen string, env ...string) (client pprofileotlp.GRPCClient, stop func()) {
	self, err := os.Executable()
	require.NoError(t, err)
	// Only under a crowded machine's delays does the longer wait matter.
	cmd := exec.CommandContext(t.Context(), self, "--config", "config.yaml", "--set", "processors::symreplay::wait=1m")
	cmd.Env, cmd.Stderr = append(env, asCollector+"=1", "HOME="+t.TempDir()), t.Output()
	require.NoError(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		assert.NoError(t, cmd.Wait())
	})
	conn, err := grpc.NewClient(listen, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.WaitForReady(true)))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	return pprofileotlp.NewGRPCClient(conn), stop
}

func TestTwoReplicasBeforeOneDebuginfod(t *testing.T) {
	backendtest.Isolated(t, func() {
		const whole, split, stripped, absent backendtest.Build = 1, 2, 3, 4
		dir := t.TempDir()
		whole.Write(t, "lib.full", dir, "whole")
		split.Write(t, "lld.stripped", dir, "split")
		split.Write(t, "lld.debug", dir, "split.debug")
		stripped.Write(t, "lib.stripped", dir, "stripped")
		backendtest.Start(t, dir)
		sink := startBackend(t)
		first, stopFirst := startReplica(t, "127.0.0.1:4317")
		defer stopFirst()
		second, stopSecond := startReplica(t, "127.0.0.1:4319", "SYMREPLAY_LISTEN=127.0.0.1:4319", "SYMREPLAY_METRICS=127.0.0.1:8889")
		defer stopSecond()

		p := profiletest.New()
		p.Native(p.Mapping(whole.ID(), 0x1000, 0x1000), backendtest.Hidden)
		p.Native(p.Mapping(split.ID(), 0x1000, 0), 0x1000+backendtest.HiddenLLD)
		p.Native(p.Mapping(stripped.ID(), 0x1000, 0x1000), backendtest.Hidden)
		p.Native(p.Mapping(absent.ID(), 0x1000, 0x1000), backendtest.Hidden)
		p.Named("cpython", "main")
		want := []string{
			fmt.Sprintf("%s /src/lib.c:6, %s /src/lib.c:11", whole.Name("inlined"), whole.Name("hidden")),
			fmt.Sprintf("%s /src/lib.c:6, %s /src/lib.c:11", split.Name("inlined"), split.Name("hidden")),
			"symreplay.reason=stripped", "symreplay.reason=no-file", "main :0",
		}
		send := func(replica pprofileotlp.GRPCClient) { assert.Equal(t, want, sink.stackThrough(t, replica, p)) }
		send(first)
		send(second)
		stopFirst()
		send(second)

		resp, err := http.Get("http://127.0.0.1:8889/metrics")
		require.NoError(t, err)
		defer resp.Body.Close()
		metrics, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		assert.Contains(t, string(metrics), `symreplay_loads_total{processor="symreplay"} 3`)
		assert.Contains(t, string(metrics), `symreplay_frames_total{outcome="named",processor="symreplay"} 4`)
	})
}

func TestARestartWithoutItsDebuginfod(t *testing.T) {
	backendtest.Isolated(t, func() {
		const split, stripped backendtest.Build = 2, 3
		dir, indexes := t.TempDir(), "SYMREPLAY_INDEX_DIR="+t.TempDir()
		split.Write(t, "lld.stripped", dir, "split")
		split.Write(t, "lld.debug", dir, "split.debug")
		stripped.Write(t, "lib.stripped", dir, "stripped")
		sink := startBackend(t)
		p := profiletest.New()
		p.Native(p.Mapping(split.ID(), 0x1000, 0), 0x1000+backendtest.HiddenLLD)
		p.Native(p.Mapping(stripped.ID(), 0x1000, 0x1000), backendtest.Exported)
		want := []string{
			fmt.Sprintf("%s /src/lib.c:6, %s /src/lib.c:11", split.Name("inlined"), split.Name("hidden")),
			stripped.Name("exported") + " :0",
		}
		// The server ends with this subtest, and each replica has an empty download cache.
		t.Run("before", func(t *testing.T) {
			backendtest.Start(t, dir)
			replica, stop := startReplica(t, "127.0.0.1:4317", indexes)
			defer stop()
			assert.Equal(t, want, sink.stackThrough(t, replica, p))
		})
		replica, stop := startReplica(t, "127.0.0.1:4317", indexes)
		defer stop()
		want[1] += ", symreplay.degraded=true" // its debug file may have arrived
		assert.Equal(t, want, sink.stackThrough(t, replica, p))
	})
}
