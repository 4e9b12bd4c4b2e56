package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Env maps the names of environment variables, or of headers, to their values.
// In JSON it is an object, or a list whose items are "KEY=value" or, as in the
// Agent Client Protocol, {"name": "KEY", "value": "value"}. A value may also be
// a number or a boolean, and is then taken as written.
type Env map[string]string

// UnmarshalJSON implements [json.Unmarshaler]. Its errors never quote a value.
func (e *Env) UnmarshalJSON(data []byte) error {
	*e = Env{}
	var items []json.RawMessage
	if json.Unmarshal(data, &items) == nil {
		for i, item := range items {
			if !e.addItem(item) {
				return fmt.Errorf(`env or headers: item %d must have the form KEY=value, or {"name": "KEY", "value": "value"}`, i+1)
			}
		}
		return nil
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(data, &object) != nil {
		return errors.New(`env or headers must be an object, or a list of "KEY=value"`)
	}
	for name, raw := range object {
		if !e.add(name, raw) {
			name, _, _ = strings.Cut(name, "=") // what follows would be a value
			return fmt.Errorf("env or headers: the value of %.64q must be a string", name)
		}
	}
	return nil
}

func (e *Env) addItem(item json.RawMessage) bool {
	var pair string
	if json.Unmarshal(item, &pair) == nil {
		name, value, ok := strings.Cut(pair, "=")
		(*e)[name] = value
		return ok
	}
	var named struct {
		Name  *string         `json:"name"`
		Value json.RawMessage `json:"value"`
	}
	return json.Unmarshal(item, &named) == nil && named.Name != nil && e.add(*named.Name, named.Value)
}

// add reports whether raw is a string, a number or a boolean.
func (e *Env) add(name string, raw json.RawMessage) bool {
	value := string(raw)
	if value == "" || strings.ContainsAny(value[:1], "{[n") || value[0] == '"' && json.Unmarshal(raw, &value) != nil {
		return false
	}
	(*e)[name] = value
	return true
}
