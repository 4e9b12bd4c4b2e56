package rpc

import (
	"reflect"
	"slices"
	"strings"

	"github.com/acpd/acpd/agents"
	"github.com/acpd/acpd/config"
	"github.com/acpd/acpd/config/wire"
)

func start(c *call, p wire.StartParams) (wire.Status, error) {
	profile, err := c.checkStart(p)
	if err != nil {
		return wire.Status{}, err
	}
	return c.Registry.Start(c.ctx, agents.StartRequest{Params: p, Profile: profile, Caller: c.caller.Name, Cause: c.cause()})
}

func (c *call) checkStart(p wire.StartParams) (*config.Profile, error) {
	if len(p.Env) == 0 {
		p.Env = nil // null and {} choose nothing
	}
	// Whatever field a spec gains, it needs agent:exec unless it is named here.
	if !reflect.DeepEqual(p.Spec, wire.Spec{Labels: p.Labels}) {
		if err := c.need(wire.PermExec, "a start with more than profile, name, labels, input and idempotency_key"); err != nil {
			return nil, err
		}
	}
	if p.Owner != "" {
		if err := c.need(wire.PermAdmin, "a start with an owner"); err != nil {
			return nil, err
		} else if _, err := c.Keyring.Lookup(p.Owner); err != nil {
			return nil, err
		}
	}
	if p.Profile == "" && p.Command.IsZero() {
		return nil, invalidParams("start needs a command or a profile")
	}
	return c.useProfile(p.Profile)
}

// useProfile returns the profile of that name, or nil for "", if the caller may run it.
func (c *call) useProfile(name string) (*config.Profile, error) {
	if name == "" {
		if !c.caller.MayUse(name) {
			return nil, wire.Errorf(wire.CodeForbidden, "the token of %s may only run the profiles %q", c.caller.Name, c.caller.Profiles)
		}
		return nil, nil
	}
	profile := c.Registry.Profile(name)
	if profile == nil || !c.caller.MayUse(name) {
		var names []string
		for _, visible := range c.visibleProfiles() {
			names = append(names, visible.Name)
		}
		if nodes := c.nodesWith(name); len(nodes) > 0 {
			return nil, wire.Errorf(wire.CodeNotFound, "the node %q has no profile %.128q: ask for the node %q, or for one of %s", c.Node, name, wire.NodeAuto, few(nodes))
		} else if likely, ok := config.Suggest(name[:min(len(name), 256)], names); ok {
			return nil, wire.Errorf(wire.CodeNotFound, "there is no profile %.128q: did you mean %q?", name, likely)
		}
		return nil, wire.Errorf(wire.CodeNotFound, "there is no profile %.128q: those that you can use are %q", name, names)
	}
	for _, permission := range profile.Requires {
		if err := c.need(permission, "the profile "+name); err != nil {
			return nil, err
		}
	}
	return profile, nil
}

func (c *call) visibleProfiles() (visible []wire.Profile) {
	for _, p := range c.Registry.Profiles() {
		if c.caller.MayUse(p.Name) {
			visible = append(visible, wire.Profile{
				Name: p.Name, Autostart: p.Autostart, Requires: append([]wire.Permission{}, p.Requires...),
				Spec: config.Redact(config.WithDefaults(p.Spec)), Node: c.nodeInFleet(),
			})
		}
	}
	slices.SortFunc(visible, func(a, b wire.Profile) int { return strings.Compare(a.Name, b.Name) })
	return visible
}

func listProfiles(c *call, p wire.ProfileListParams) (list wire.ProfileList, err error) {
	key := func(p wire.Profile) string { return p.Name + "\n" + p.Node } // sorts as the name does
	if c.acrossFleet(p.Reach) {
		list.Profiles, list.PageInfo, err = listing[wire.ProfileList, wire.Profile]{
			params: func(page wire.Page) any { return wire.ProfileListParams{Page: page} },
			items:  func(l wire.ProfileList) ([]wire.Profile, wire.PageInfo) { return l.Profiles, l.PageInfo },
			key:    key,
		}.gather(c, p.Page)
	} else {
		list.Profiles, list.PageInfo, err = paginate(c, p.Page, c.visibleProfiles(), key)
	}
	return list, err
}

func stop(c *call, p wire.StopParams) (wire.Status, error) {
	return c.agent.Stop(c.ctx, p.Timeout, c.cause())
}

func pause(c *call, _ wire.AgentRef) (wire.Status, error) { return c.agent.Pause(c.ctx, c.cause()) }

func resume(c *call, p wire.ResumeParams) (wire.Status, error) {
	if p.Limits != (wire.Limits{}) && !c.caller.SeesAll() {
		return wire.Status{}, wire.Errorf(wire.CodeForbidden, "changing limits needs a role over all agents, and %s is a %s: ask an operator", c.caller.Name, c.caller.Role)
	}
	if err := config.CheckLimits(p.Limits); err != nil {
		return wire.Status{}, invalidParams("%v", err)
	}
	return c.agent.Resume(c.ctx, p.Limits, c.cause())
}

func restart(c *call, _ wire.AgentRef) (wire.Status, error) {
	name := c.agent.Profile()
	if name != "" && !c.caller.MayUse(name) {
		// The agent's status names the profile, so there is nothing to hide.
		return wire.Status{}, wire.Errorf(wire.CodeForbidden, "the token of %s may not run the profile %q", c.caller.Name, name)
	}
	profile, err := c.useProfile(name)
	if err != nil {
		return wire.Status{}, err
	}
	return c.agent.Restart(c.ctx, profile, c.cause())
}

func remove(c *call, _ wire.AgentRef) (wire.Empty, error) {
	return wire.Empty{}, c.agent.Remove(c.ctx, c.cause())
}

func inspect(c *call, _ wire.AgentRef) (wire.Status, error) { return c.agent.Status(), nil }

func wait(c *call, p wire.WaitParams) (wire.Status, error) { return c.agent.Wait(c.ctx, p.Timeout) }

func list(c *call, p wire.ListParams) (wire.AgentList, error) {
	page, err := c.pager(p.Page)
	if err == nil && p.State != "" {
		err = config.OneOf("state", wire.States(), p.State)
	}
	if err != nil {
		return wire.AgentList{}, err
	}
	if c.acrossFleet(p.Reach) {
		statuses, info, err := listing[wire.AgentList, wire.Status]{
			params: func(page wire.Page) any { return wire.ListParams{State: p.State, Labels: p.Labels, Page: page} },
			items:  func(l wire.AgentList) ([]wire.Status, wire.PageInfo) { return l.Agents, l.PageInfo },
			key:    func(s wire.Status) string { return s.AgentID },
		}.gather(c, p.Page)
		return wire.AgentList{Agents: statuses, PageInfo: info}, err
	}
	statuses, seq, more := c.Registry.List(agents.Query{
		Scope: c.scope(), State: p.State, Labels: p.Labels, Limit: page.limit, After: page.after, Seq: page.seq,
	})
	last := ""
	if page.seq = seq; more {
		last = statuses[len(statuses)-1].AgentID
	}
	return wire.AgentList{Agents: statuses, PageInfo: c.pageInfo(page, last)}, nil
}
