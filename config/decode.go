package config

import (
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/acpd/acpd/config/wire"
)

// A decoder fills Go values from a tree. It goes by json tags, so a field added
// to [wire.Spec] is at once a key of a profile, under the name it has in the API.
type decoder struct {
	tree
	// places holds, by path, where each decoded value was written.
	places map[string]place
}

// decode fills out from v. What it cannot read, it reports and leaves zero.
func (d *decoder) decode(v value, out reflect.Value) {
	d.places[v.path] = d.place(v)
	switch target := out.Addr().Interface().(type) {
	case *wire.Command:
		*target = d.command(v)
		return
	case *wire.Env:
		*target = d.env(v)
		return
	case *wire.MCPServer:
		d.mcpServer(v, target)
		return
	}
	switch out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		d.decode(v, out.Elem())
	case reflect.Struct:
		d.decodeStruct(v, out)
	case reflect.Slice:
		out.Set(reflect.MakeSlice(out.Type(), 0, 0)) // An empty list is not an absent one.
		for i, item := range d.items(v) {
			out.Set(reflect.Append(out, reflect.Zero(out.Type().Elem())))
			d.decode(item, out.Index(i))
		}
	case reflect.Map:
		out.Set(reflect.MakeMap(out.Type()))
		keys := exactCase
		if out.Type().Key() != reflect.TypeFor[string]() {
			keys = anyCase // They are an enumeration.
		}
		for _, p := range d.pairs(v, keys) {
			elem := reflect.New(out.Type().Elem()).Elem()
			d.decode(v.child(p), elem)
			out.SetMapIndex(reflect.ValueOf(p.name).Convert(out.Type().Key()), elem)
		}
	default:
		if text, ok := d.text(v); ok {
			d.add(d.place(v), setScalar(out, text, v.path))
		}
	}
}

func (d *decoder) decodeStruct(v value, out reflect.Value) {
	fields := fieldsOf(out.Type())
	for _, p := range d.pairs(v, anyCase) {
		index, known := fields[p.name]
		switch child := v.child(p); {
		case !known:
			d.unknownKey(v, p, keysOf(out.Type()))
		case !isNull(child.Node):
			d.decode(child, out.FieldByIndex(index))
		}
	}
}

// fieldsOf maps the keys of a struct, embedded ones included, to their fields.
func fieldsOf(t reflect.Type) map[string][]int {
	fields := make(map[string][]int)
	for _, f := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" && key != "-" {
			fields[key] = f.Index
		}
	}
	return fields
}

func setScalar(out reflect.Value, text, path string) error {
	switch {
	case out.Type() == reflect.TypeFor[wire.Duration]():
		d, err := parseDuration(text)
		out.SetInt(int64(d))
		return err
	case out.CanInt():
		n, err := parseInt(text, out.Type().Bits())
		if size, sizeErr := parseSize(text); err != nil && sizeErr == nil && strings.HasSuffix(path, "_kb") {
			return fmt.Errorf("is a number of kilobytes, with no unit: write %d", size>>10)
		}
		out.SetInt(n)
		return err
	case out.Kind() == reflect.Bool:
		b, err := parseBool(text)
		out.SetBool(b)
		return err
	case out.Type() == reflect.TypeFor[string]():
		out.SetString(text)
	case out.Kind() == reflect.String:
		// A named string type is an enumeration, and its members are in lower case.
		out.SetString(strings.ToLower(strings.TrimSpace(text)))
	default:
		return fmt.Errorf("cannot be set in a file: %v has no YAML form", out.Type())
	}
	return nil
}

func (d *decoder) command(v value) (c wire.Command) {
	switch v.Kind {
	case yaml.ScalarNode:
		c.Shell, _ = d.text(v)
	case yaml.SequenceNode:
		for _, item := range d.items(v) {
			arg, ok := d.text(item)
			if !ok {
				d.markFaulty(v.path)
			}
			c.Argv = append(c.Argv, arg)
		}
	default:
		d.failf(v, "must be a list such as [python3, main.py], or one string for sh -c")
	}
	return c
}

func (d *decoder) mcpServer(v value, server *wire.MCPServer) {
	if v.Kind != yaml.MappingNode {
		d.failf(v, "must be a mapping with a name, and a command or a url")
		return
	}
	for _, p := range d.pairs(v, anyCase) {
		if command := v.child(p); p.name == "command" && command.Kind == yaml.SequenceNode {
			d.failf(command, `is the program alone: put its arguments under "args"`)
			d.markFaulty(v.path)
			return
		}
	}
	d.decodeStruct(v, reflect.ValueOf(server).Elem())
	server.Type = strings.ToLower(server.Type)
}

func (d *decoder) env(v value) wire.Env {
	env := make(wire.Env)
	switch v.Kind {
	case yaml.MappingNode:
		for _, p := range d.pairs(v, exactCase) {
			// The name is checked first, so that a bad one appears in no path.
			if err := checkEnvName(p.name); err != nil {
				d.add(d.place(value{p.key, v.path}), err)
				continue
			}
			child := v.child(p)
			d.places[child.path] = d.place(child)
			env[p.name], _ = d.text(child)
		}
	case yaml.SequenceNode:
		for _, item := range d.items(v) {
			d.envItem(env, item, v.path)
		}
	default:
		d.failf(v, `must be a mapping of "KEY: value", or a list of KEY=value`)
	}
	return env
}

func (d *decoder) envItem(env wire.Env, item value, envPath string) {
	name, content, ok := d.splitEnvItem(item)
	if !ok {
		return
	}
	if err := checkEnvName(name); err != nil {
		d.add(d.place(item), err)
		return
	}
	item.path = join(envPath, ".", printableKey(name))
	if _, taken := env[name]; taken {
		d.failf(item, "duplicate key: it is already set on line %d", d.places[item.path].line)
		return
	}
	d.places[item.path] = d.place(item)
	env[name] = content
}

// splitEnvItem reads KEY=value, or the Agent Client Protocol's {name: KEY, value: value}.
func (d *decoder) splitEnvItem(item value) (name, content string, ok bool) {
	fields := make(map[string]value)
	if item.Kind == yaml.MappingNode {
		for _, p := range d.pairs(item, anyCase) {
			fields[p.name] = item.child(p)
		}
	}
	switch {
	case fields["name"].Node == nil:
		if name, content, ok = strings.Cut(item.Value, "="); !ok {
			d.failf(item, `must have the form KEY=value, in quotes if it has ": " or a comma`)
		}
	case fields["value"].Node == nil || len(fields) > 2:
		d.failf(item, "must have a name and a value, and nothing else")
	default:
		if name, ok = d.text(fields["name"]); ok {
			content, ok = d.text(fields["value"])
		}
	}
	return name, content, ok
}
