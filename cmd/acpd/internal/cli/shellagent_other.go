//go:build !linux

package cli

import (
	"context"
	"errors"
)

func (*app) runShellAgent(context.Context) error { return errors.New("the shell agent needs Linux") }
