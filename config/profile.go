package config

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/acpd/acpd/config/wire"
)

// profileEntry is a profile as the file has it, with the spec's keys beside its own.
type profileEntry struct {
	Name      string            `json:"name"`
	Autostart bool              `json:"autostart"`
	Requires  []wire.Permission `json:"requires"`
	wire.Spec
}

func (d *decoder) profiles(v value) []Profile {
	if v.Kind != yaml.SequenceNode && !isNull(v.Node) {
		d.failf(v, `must be a list: start each profile with "- name: NAME"`)
		return nil
	}
	var profiles []Profile
	lines := make(map[string]int)
	for _, item := range d.items(v) {
		if item.Kind != yaml.MappingNode {
			d.failf(item, "must be a mapping with a name and a command")
			continue
		}
		p := d.profile(item)
		if line, taken := lines[p.Name]; taken && p.Name != "" {
			d.add(d.placeOf(item, "name"), fmt.Errorf("duplicate profile: the one on line %d is also named %.128q", line, p.Name))
		} else {
			lines[p.Name] = item.Line
		}
		profiles = append(profiles, p)
	}
	return profiles
}

func (d *decoder) profile(v value) Profile {
	var e profileEntry
	d.decode(v, reflect.ValueOf(&e).Elem())

	check := func(key string, err error) {
		for outer := key; outer != ""; outer = parentOf(outer) {
			if d.faulty[join(v.path, ".", outer)] {
				return
			}
		}
		d.add(d.placeOf(v, key), err)
	}
	if e.Name == "" {
		check("name", errors.New("is required"))
	} else {
		check("name", CheckName(e.Name))
	}
	for i, permission := range e.Requires {
		key := fmt.Sprintf("requires[%d]", i)
		if _, listed := d.places[join(v.path, ".", key)]; !listed {
			key = "requires" // One permission, written without brackets.
		}
		check(key, checkChoice("permission", permission, wire.Permissions()))
	}
	visitSpec(e.Spec, check)

	// With a cwd, a relative program starts there, as it would in a shell.
	if argv := e.Command.Argv; e.Cwd == "" && len(argv) > 0 && strings.Contains(argv[0], "/") {
		argv[0] = d.absolute(d.placeOf(v, "command"), argv[0])
	}
	e.Cwd = d.absolute(d.placeOf(v, "cwd"), e.Cwd)
	e.EnvFile = d.absolute(d.placeOf(v, "env_file"), e.EnvFile)
	return Profile{Name: e.Name, Autostart: e.Autostart, Requires: e.Requires, Spec: e.Spec}
}

// placeOf returns where a key under v was written or, if it was not, where the
// nearest thing around it was.
func (d *decoder) placeOf(v value, key string) place {
	at := d.place(v)
	for outer := key; outer != ""; outer = parentOf(outer) {
		if written, ok := d.places[join(v.path, ".", outer)]; ok {
			at = written
			break
		}
	}
	at.path = join(v.path, ".", key)
	return at
}

// parentOf drops the last step of a path such as "a[0].b".
func parentOf(path string) string { return path[:max(strings.LastIndexAny(path, ".["), 0)] }
