// Package project lists the files that belong to a workspace.
package project

import (
	"context"
	"errors"
)

// Files returns the project's files, relative to root and with forward slashes.
func Files(ctx context.Context, root string) ([]string, error) { return nil, errors.ErrUnsupported }
