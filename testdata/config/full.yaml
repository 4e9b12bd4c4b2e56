# Every setting but tls, and every key of a profile.
listen: 127.0.0.1:7500
data_dir: state
node: build-1
allow_plaintext: true
allowed_origins:
  - https://app.example.com
  - http://localhost:5173
max_agents: 64
log_max_size: 16MB
retention: 48h
stop_agents_on_exit: true

profiles:
  - name: indexer
    autostart: true
    requires: [agent:exec]
    command: [python3, index.py, --depth, 2]
    cwd: work
    user: indexer
    env:
      OPENAI_API_KEY: sk-1
      mixedCase: kept
      PORT: 8080
    env_file: agent.env
    inherit_env: false
    protocol: acp
    restart: on-failure
    max_restarts: 3
    stop_timeout: 30s
    labels:
      example.com/Team: café
    limits:
      max_tokens: 50000
      max_tool_calls: 200
      period: 24h
      max_memory_kb: 524288
      max_runtime: 1h30m
    model: GPT-5
    mcp_servers:
      - name: files
        command: mcp-files
        args: [--root, /srv]
        env: {Key: k-1}
      - name: wiki
        url: https://wiki.example.com/mcp
        type: sse
        headers:
          - {name: Authorization, value: Bearer t-1}
    tools: {read: allow, delete: deny}
    approvers: [Ops-Lead]
    approval_timeout: 1h
    idle_timeout: 0s
    handshake_timeout: 5s
    silence_timeout: 10m

  - name: ticker
    command: while sleep 1; do date; done
    env:
      - TZ=UTC
