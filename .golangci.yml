version: "2"

run:
  build-tags: [interop, browser, torture]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      test: {begin: false}
      benchmark: {begin: false}
      tb: {begin: false, name: false}
    # Imports run down the list cmd, daemon, rpc, agents, events, config.
    depguard:
      rules:
        rpc:
          files: ["**/rpc/**", "!$test"]
          deny:
            - {pkg: github.com/acpd/acpd/daemon, desc: a higher layer}
        agents:
          files: ["**/agents/**", "!$test"]
          deny:
            - {pkg: github.com/acpd/acpd/daemon, desc: a higher layer}
            - {pkg: github.com/acpd/acpd/rpc, desc: a higher layer}
        events:
          files: ["**/events/**", "!$test"]
          deny:
            - {pkg: github.com/acpd/acpd/daemon, desc: a higher layer}
            - {pkg: github.com/acpd/acpd/rpc, desc: a higher layer}
            - {pkg: github.com/acpd/acpd/agents, desc: a higher layer}
        config:
          files: ["**/config/**", "!$test"]
          deny:
            - {pkg: github.com/acpd/acpd/daemon, desc: a higher layer}
            - {pkg: github.com/acpd/acpd/rpc, desc: a higher layer}
            - {pkg: github.com/acpd/acpd/agents, desc: a higher layer}
            - {pkg: github.com/acpd/acpd/events, desc: a higher layer}
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/acpd/acpd]
