package config

import (
	"os"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

// layers stacks flags on variables on the file on defaults.
type layers struct {
	viper *viper.Viper
	// places holds, by key, where the winning value was written, which viper
	// does not tell.
	places map[string]place
}

func newLayers(doc *document, flags *pflag.FlagSet) (*layers, error) {
	l := &layers{viper: viper.New(), places: make(map[string]place)}
	for _, s := range settings {
		l.places[s.key] = place{path: s.key}
		if w, ok := doc.settings[s.key]; ok {
			l.places[s.key] = w.place
			if err := l.viper.MergeConfigMap(nest(s.key, w.text)); err != nil {
				return nil, err
			}
		}
		// Each variable is bound by name, because others that start with ACPD_
		// belong to the client and to agents.
		if err := l.viper.BindEnv(s.key, s.variable()); err != nil {
			return nil, err
		}
		if os.Getenv(s.variable()) != "" {
			l.places[s.key] = place{source: s.variable()}
		}
		if flags != nil && s.flag != "" && flags.Changed(s.flag) {
			l.places[s.key] = place{source: "--" + s.flag}
			if err := l.viper.BindPFlag(s.key, flags.Lookup(s.flag)); err != nil {
				return nil, err
			}
		}
	}
	return l, nil
}

// nest spells a dotted key as the nested maps that viper takes.
func nest(key, text string) map[string]any {
	if outer, inner, ok := strings.Cut(key, "."); ok {
		return map[string]any{outer: nest(inner, text)}
	}
	return map[string]any{key: text}
}

// apply gives each setting of c the value of the highest layer that has one.
func (l *layers) apply(c *Config, r *report) {
	for _, s := range settings {
		if err := l.applyOne(c, s); err != nil {
			r.add(l.places[s.key], err)
			r.markFaulty(s.key)
		}
	}
}

func (l *layers) applyOne(c *Config, s setting) error {
	if !l.viper.IsSet(s.key) {
		if s.fallback == nil {
			return nil
		}
		// A default is worked out only when needed: a daemon that is given its
		// data directory must start without a home.
		text, err := s.fallback()
		if err != nil {
			return err
		}
		l.viper.SetDefault(s.key, text)
	}
	return s.apply(c, l.viper.GetString(s.key))
}
