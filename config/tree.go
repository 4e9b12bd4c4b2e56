package config

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A value is a node of the file and the path that led to it. It is never an alias.
type value struct {
	*yaml.Node
	path string
}

func valueOf(n *yaml.Node, path string) value {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	return value{n, path}
}

// isNull reports whether n was left empty or says null, and so sets nothing.
func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// A pair is one entry of a mapping.
type pair struct {
	name       string
	key, value *yaml.Node
}

// child returns the value of one of v's pairs.
func (v value) child(p pair) value { return valueOf(p.value, join(v.path, ".", printableKey(p.name))) }

// printableKey cuts a key at "=", since KEY=value is easily written where
// KEY: value belongs, and the value may be a secret.
func printableKey(key string) string {
	if name, _, cut := strings.Cut(key, "="); cut {
		key = name + "=…"
	}
	quoted := fmt.Sprintf("%.64q", key)
	return quoted[1 : len(quoted)-1]
}

// A tree reads the nodes of one file, and reports those of the wrong shape. Its
// messages never quote a value.
type tree struct {
	*report
	file string
	// flattened remembers each mapping's pairs. Mappings that merge each other
	// could otherwise take exponential time, or for ever.
	flattened map[mapping][]pair
}

// A mapping is a node and the way that its keys compare.
type mapping struct {
	node *yaml.Node
	keys keyCase
}

// keyCase says whether letter case tells keys apart: not in the keys that acpd
// defines, but in those of env, headers and labels.
type keyCase bool

const (
	anyCase   keyCase = false
	exactCase keyCase = true
)

func (t *tree) place(v value) place { return place{t.file, v.Line, v.Column, v.path} }

func (t *tree) failf(v value, format string, args ...any) {
	t.add(t.place(v), fmt.Errorf(format, args...))
}

// text returns a scalar as it was written, whatever type YAML would give it.
func (t *tree) text(v value) (text string, ok bool) {
	switch {
	case v.Kind != yaml.ScalarNode:
		t.failf(v, `must be a single value: put it in quotes if it has brackets, braces or ": "`)
	case v.Style&yaml.TaggedStyle != 0 && v.Tag != "!!str":
		t.failf(v, "starts with !, which YAML takes for a tag: put it in quotes")
	case v.Anchor != "" && v.Value == "" && v.Style == 0:
		t.failf(v, "starts with &, which YAML takes for an anchor: put it in quotes")
	default:
		return v.Value, true
	}
	return "", false
}

// items returns the items of a list. A lone scalar counts as a list of one.
func (t *tree) items(v value) []value {
	switch {
	case isNull(v.Node):
		return nil
	case v.Kind == yaml.ScalarNode:
		return []value{v}
	case v.Kind != yaml.SequenceNode:
		t.failf(v, `must be a list: start each item with "- "`)
		return nil
	}
	items := make([]value, len(v.Content))
	for i, n := range v.Content {
		items[i] = valueOf(n, fmt.Sprintf("%s[%d]", v.path, i))
	}
	return items
}

// pairs returns a mapping's own entries, then those that its merge keys add.
func (t *tree) pairs(v value, keys keyCase) []pair {
	if isNull(v.Node) {
		return nil
	}
	if v.Kind != yaml.MappingNode {
		t.failf(v, `must be a mapping: write "key: value", with a space after the colon`)
		return nil
	}
	id := mapping{v.Node, keys}
	if pairs, seen := t.flattened[id]; seen {
		if pairs == nil {
			t.failf(v, "merges itself")
		}
		return pairs
	}
	t.flattened[id] = nil // until it is done
	t.flattened[id] = t.flatten(v, keys)
	return t.flattened[id]
}

// flatten does the work of pairs. It never returns nil.
func (t *tree) flatten(v value, keys keyCase) []pair {
	var sources []value
	pairs := []pair{}
	taken := make(map[string]*yaml.Node)
	for i := 0; i < len(v.Content); i += 2 {
		key := valueOf(v.Content[i], v.path)
		p := pair{key.Value, key.Node, v.Content[i+1]}
		if keys == anyCase {
			p.name = strings.ToLower(p.name)
		}
		if err := checkPair(v.Node, p); err != nil {
			t.add(t.place(key), err)
			continue
		}
		if first := taken[p.name]; first != nil {
			t.failf(value{p.key, v.child(p).path}, "duplicate key: it is already set on line %d", first.Line)
			continue
		}
		taken[p.name] = p.key
		switch source := valueOf(p.value, v.path); {
		case key.Tag != "!!merge":
			pairs = append(pairs, p)
		case source.Kind == yaml.SequenceNode:
			sources = t.items(source)
		default:
			sources = []value{source}
		}
	}
	for _, source := range sources {
		for _, p := range t.pairs(value{source.Node, v.path}, keys) {
			if taken[p.name] == nil {
				taken[p.name] = p.key
				pairs = append(pairs, p)
			}
		}
	}
	return pairs
}

// checkPair catches entries that are valid YAML but cannot be what was meant.
// In {A: x,y} and in {A:x}, YAML sees a key without a value, and that "key" is
// part of what may be a secret.
func checkPair(parent *yaml.Node, p pair) error {
	if p.key.Kind != yaml.ScalarNode {
		return errors.New("a key must be a name: put a value that starts with { in quotes")
	}
	if parent.Style&yaml.FlowStyle == 0 || !isNull(p.value) || p.value.Value != "" {
		return nil
	}
	noRoomForColon := p.value.Line == p.key.Line && p.value.Column == p.key.Column+len([]rune(p.key.Value))
	if noRoomForColon || strings.ContainsAny(p.key.Value, ":=") {
		return errors.New(`this entry is not "key: value": put a space after the colon, and quotes around a value that has a comma`)
	}
	return nil
}
