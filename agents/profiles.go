package agents

import (
	"context"
	"slices"

	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

// SetProfiles replaces the profiles. Agents keep their specs until a caller restarts them.
func (reg *Registry) SetProfiles(profiles []config.Profile) { reg.profiles.Store(&profiles) }

// Profiles returns the profiles, which the caller must not change.
func (reg *Registry) Profiles() []config.Profile { return *reg.profiles.Load() }

// Profile returns the profile of that name, or nil.
func (reg *Registry) Profile(name string) *config.Profile {
	profiles := reg.Profiles()
	if i := slices.IndexFunc(profiles, func(p config.Profile) bool { return p.Name == name }); i >= 0 {
		return &profiles[i]
	}
	return nil
}

// Autostart gives owner an agent of each autostart profile that has none
// unfinished, unless a caller stopped the last.
func (reg *Registry) Autostart(ctx context.Context, owner string) {
	live := map[string]bool{}
	for _, a := range reg.index.unfinished() {
		live[a.Profile()] = true
	}
	for _, profile := range reg.Profiles() {
		if !profile.Autostart || live[profile.Name] {
			continue
		}
		var held bool
		err := reg.journal.View(func(tx store.Tx) error {
			_, err := tx.Get(store.Held, []byte(profile.Name), &held)
			return err
		})
		if err == nil && !held {
			_, err = reg.Start(ctx, StartRequest{Params: wire.StartParams{Profile: profile.Name}, Profile: &profile, Caller: owner})
		}
		if err != nil {
			reg.options.Log.Error("cannot autostart a profile", "profile", profile.Name, "error", err)
		}
	}
}

// isLastAutostarted reports whether stopping a leaves an autostart profile with no agent.
// Of stops that come together at least one sees that, since each is marked as
// leaving before it looks at the others.
func (reg *Registry) isLastAutostarted(a *Agent) bool {
	profile := reg.Profile(a.Profile())
	return profile != nil && profile.Autostart && !slices.ContainsFunc(reg.index.unfinished(), func(other *Agent) bool {
		if other.leaving.Load() {
			return false
		}
		v := other.view.Load()
		return v.Profile == profile.Name && !v.State.Final() && (v.State != wire.StateStopping || v.Restart != nil)
	})
}
