package config

import (
	"slices"

	"github.com/acpd/acpd/config/wire"
)

// OneOf returns invalid_params unless each of a param's values is a known one.
func OneOf[T ~string](param string, known []T, values ...T) error {
	for _, value := range values {
		if !slices.Contains(known, value) {
			return wire.Errorf(wire.CodeInvalidParams, "%s: %.64q is not one of %q", param, value, known)
		}
	}
	return nil
}
