# The configuration that "make run" uses.
profiles:
  - name: demo
    command: [sh, demo-agent.sh]
    cwd: .
    labels: {team: docs}
    limits: {max_tokens: 1000000, period: 24h}
