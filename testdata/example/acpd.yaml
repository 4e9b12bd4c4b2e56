# The configuration that "make run" uses.
profiles:
  - name: demo
    command: [sh, demo-agent.sh]
    cwd: .
    labels: {team: docs}
    limits: {max_tokens: 1000000, period: 24h}

  # An agent to converse with that needs no model: it runs each prompt as a shell command.
  - name: shell
    protocol: acp
    command: [../../bin/acpd, shell-agent]
    requires: [agent:exec]
