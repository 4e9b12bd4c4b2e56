package config

import (
	"cmp"
	"maps"
	"time"

	"github.com/acpd/acpd/config/wire"
)

const (
	defaultMaxRestarts = 10
	defaultStopTimeout = wire.Duration(10 * time.Second)

	defaultApprovalTimeout  = wire.Duration(24 * time.Hour)
	defaultIdleTimeout      = wire.Duration(15 * time.Minute)
	defaultHandshakeTimeout = wire.Duration(30 * time.Second)
	defaultSilenceTimeout   = wire.Duration(30 * time.Minute)
)

// Merge returns base with every field that over sets. Env, labels and tools merge by
// key, into new maps, and limits by field. It changes neither argument.
func Merge(base, over wire.Spec) wire.Spec {
	command := over.Command
	if command.IsZero() {
		command = base.Command
	}
	return wire.Spec{
		Command:     command,
		Cwd:         cmp.Or(over.Cwd, base.Cwd),
		User:        cmp.Or(over.User, base.User),
		Env:         mergeMaps(base.Env, over.Env),
		EnvFile:     cmp.Or(over.EnvFile, base.EnvFile),
		InheritEnv:  cmp.Or(over.InheritEnv, base.InheritEnv),
		Protocol:    cmp.Or(over.Protocol, base.Protocol),
		Restart:     cmp.Or(over.Restart, base.Restart),
		MaxRestarts: cmp.Or(over.MaxRestarts, base.MaxRestarts),
		StopTimeout: cmp.Or(over.StopTimeout, base.StopTimeout),
		Labels:      mergeMaps(base.Labels, over.Labels),
		Limits:      MergeLimits(base.Limits, over.Limits),

		Model:            cmp.Or(over.Model, base.Model),
		MCPServers:       orList(over.MCPServers, base.MCPServers),
		Tools:            mergeMaps(base.Tools, over.Tools),
		Approvers:        orList(over.Approvers, base.Approvers),
		ApprovalTimeout:  cmp.Or(over.ApprovalTimeout, base.ApprovalTimeout),
		IdleTimeout:      cmp.Or(over.IdleTimeout, base.IdleTimeout),
		HandshakeTimeout: cmp.Or(over.HandshakeTimeout, base.HandshakeTimeout),
		SilenceTimeout:   cmp.Or(over.SilenceTimeout, base.SilenceTimeout),
	}
}

func orList[T any](over, base []T) []T {
	if over != nil {
		return over
	}
	return base
}

// MergeLimits returns base with every limit that over sets.
func MergeLimits(base, over wire.Limits) wire.Limits {
	return wire.Limits{
		MaxTokens:    cmp.Or(over.MaxTokens, base.MaxTokens),
		MaxToolCalls: cmp.Or(over.MaxToolCalls, base.MaxToolCalls),
		Period:       cmp.Or(over.Period, base.Period),
		MaxMemoryKB:  cmp.Or(over.MaxMemoryKB, base.MaxMemoryKB),
		MaxRuntime:   cmp.Or(over.MaxRuntime, base.MaxRuntime),
	}
}

func mergeMaps[M ~map[K]V, K comparable, V any](base, over M) M {
	if len(base)+len(over) == 0 {
		return nil
	}
	merged := make(M, len(base)+len(over))
	maps.Copy(merged, base)
	maps.Copy(merged, over)
	return merged
}

// WithDefaults fills in what spec leaves unset. Afterwards InheritEnv,
// MaxRestarts and StopTimeout are not nil, and Protocol and Restart are set.
// Nor, for [wire.ProtocolACP], is any timeout nil.
func WithDefaults(spec wire.Spec) wire.Spec {
	if spec.Protocol == wire.ProtocolACP {
		spec = Merge(wire.Spec{
			ApprovalTimeout: new(defaultApprovalTimeout), IdleTimeout: new(defaultIdleTimeout),
			HandshakeTimeout: new(defaultHandshakeTimeout), SilenceTimeout: new(defaultSilenceTimeout),
		}, spec)
	}
	return Merge(wire.Spec{
		InheritEnv:  new(true),
		Protocol:    wire.ProtocolPlain,
		Restart:     wire.RestartNever,
		MaxRestarts: new(defaultMaxRestarts),
		StopTimeout: new(defaultStopTimeout),
	}, spec)
}

// Redact returns spec with [wire.Hidden] for every value that may be a secret.
func Redact(spec wire.Spec) wire.Spec {
	servers := spec.MCPServers
	spec.Env, spec.MCPServers = hideValues(spec.Env), nil
	for _, s := range servers { // keys are passed in arguments and addresses too
		spec.MCPServers = append(spec.MCPServers, wire.MCPServer{Name: s.Name, Type: s.Type, Env: hideValues(s.Env), Headers: hideValues(s.Headers)})
	}
	return spec
}

func hideValues(env wire.Env) wire.Env {
	hidden := maps.Clone(env)
	for name := range hidden {
		hidden[name] = wire.Hidden
	}
	return hidden
}
