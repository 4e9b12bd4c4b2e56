package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Env maps the names of environment variables to their values. In JSON it is
// an object, whose values may also be numbers or booleans and are then taken as
// written, or a list of "KEY=value".
type Env map[string]string

// UnmarshalJSON implements [json.Unmarshaler]. Its errors never quote a value.
func (e *Env) UnmarshalJSON(data []byte) error {
	var pairs []string
	if json.Unmarshal(data, &pairs) == nil {
		*e = make(Env, len(pairs))
		for i, pair := range pairs {
			name, value, ok := strings.Cut(pair, "=")
			if !ok {
				return fmt.Errorf("env: item %d must have the form KEY=value", i+1)
			}
			(*e)[name] = value
		}
		return nil
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(data, &object) != nil {
		return errors.New(`env must be an object, or a list of "KEY=value"`)
	}
	*e = make(Env, len(object))
	for name, raw := range object {
		value := string(raw)
		switch raw[0] {
		case '{', '[', 'n':
			name, _, _ = strings.Cut(name, "=") // what follows would be a value
			return fmt.Errorf("env: the value of %.64q must be a string", name)
		case '"':
			if err := json.Unmarshal(raw, &value); err != nil {
				return err
			}
		}
		(*e)[name] = value
	}
	return nil
}
