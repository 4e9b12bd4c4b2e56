package agents

import (
	"context"
	"slices"
	"time"

	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
	"github.com/acpd/acpd/events/store"
)

// autostartTimeout bounds how long starts that hang delay the daemon's own start, or a reload.
const autostartTimeout = 3 * time.Second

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
// unfinished, unless a caller stopped the last. Starts that outlast
// autostartTimeout go on in the background.
func (reg *Registry) Autostart(ctx context.Context, owner string) {
	live := map[string]bool{}
	for _, a := range reg.index.unfinished() {
		live[a.Profile()] = true
	}
	var outcomes []<-chan struct{}
	for _, profile := range reg.Profiles() {
		if !profile.Autostart || live[profile.Name] {
			continue
		}
		logged := make(chan struct{})
		outcomes = append(outcomes, logged)
		a, rev, err := reg.beginAutostart(&profile, owner)
		reg.inBackground(func() {
			defer close(logged)
			var status wire.Status
			if a != nil {
				status, err = a.awaitStartResult(reg.closing, rev)
			}
			if err != nil && reg.closing.Err() == nil {
				reg.options.Log.Error("cannot autostart a profile", "profile", profile.Name, "error", err)
			}
			for _, warning := range status.Warnings {
				reg.options.Log.Warn("an autostarted profile may be mistaken", "profile", profile.Name, "warning", warning)
			}
		})
	}
	waiting, cancel := context.WithTimeout(ctx, autostartTimeout)
	defer cancel()
	for _, logged := range outcomes {
		select {
		case <-logged:
		case <-waiting.Done():
		}
	}
}

// beginAutostart is [Registry.beginStart] for a profile. It returns no agent if
// a caller stopped the profile's last one.
func (reg *Registry) beginAutostart(profile *config.Profile, owner string) (*Agent, *revision, error) {
	var disabled bool
	err := reg.journal.View(func(tx store.Tx) error {
		_, err := tx.Get(store.AutostartDisabled, []byte(profile.Name), &disabled)
		return err
	})
	if err != nil || disabled {
		return nil, nil, err
	}
	return reg.beginStart(StartRequest{Params: wire.StartParams{Profile: profile.Name}, Profile: profile, Caller: owner})
}

// isLastAutostarted reports whether stopping a leaves an autostart profile with no agent.
// Of stops that come together at least one sees that, since each sets
// stopUnderWay before it looks at the others.
func (reg *Registry) isLastAutostarted(a *Agent) bool {
	profile := reg.Profile(a.Profile())
	return profile != nil && profile.Autostart && !slices.ContainsFunc(reg.index.unfinished(), func(other *Agent) bool {
		if other.stopUnderWay.Load() {
			return false
		}
		rev := other.latest.Load()
		return rev.Profile == profile.Name && !rev.State.Final() && (rev.State != wire.StateStopping || rev.Restart != nil)
	})
}
