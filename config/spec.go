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
)

// Merge returns base with every field that over sets. Env and labels merge by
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
	}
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
func WithDefaults(spec wire.Spec) wire.Spec {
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
	spec.Env = maps.Clone(spec.Env)
	for name := range spec.Env {
		spec.Env[name] = wire.Hidden
	}
	return spec
}
