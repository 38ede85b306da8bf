# One stateless replica. Every address defaults to this machine.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:SYMREPLAY_LISTEN:-127.0.0.1:4317}
        max_recv_msg_size_mib: 32

processors:
  symreplay:
    budget_mib: ${env:SYMREPLAY_BUDGET_MIB:-1024}
    indexes:
      dir: ${env:SYMREPLAY_INDEX_DIR:-}
    debuginfod:
      urls:
        - ${env:SYMREPLAY_DEBUGINFOD:-http://127.0.0.1:8002}

exporters:
  otlp_grpc:
    endpoint: ${env:SYMREPLAY_EXPORT:-127.0.0.1:4327}
    tls:
      insecure: true
  # To see the names without a backend: --set 'service::pipelines::profiles::exporters=[debug]'
  debug:
    verbosity: detailed

service:
  telemetry:
    metrics:
      endpoint: ${env:SYMREPLAY_METRICS:-127.0.0.1:8888}
  pipelines:
    profiles:
      receivers: [otlp]
      processors: [symreplay]
      exporters: [otlp_grpc]
