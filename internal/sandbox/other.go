//go:build !linux

package sandbox

import (
	"errors"
	"io"
	"os/exec"
)

// Run needs Linux.
func (b *Box) Run(*exec.Cmd, Spec, io.Writer) error { return ErrNotLinux }

// Changed needs Linux.
func (b *Box) Changed([]string) []string { return nil }

// Whiteout needs Linux.
func Whiteout(string) error { return errors.ErrUnsupported }

// IsOpaque needs Linux.
func IsOpaque(string) bool { return false }

// MakeOpaque needs Linux.
func MakeOpaque(string) error { return errors.ErrUnsupported }

// HasLandlock needs Linux.
func HasLandlock() bool { return false }

// Opens needs Linux.
func (Limits) Opens(string) bool { return false }

// Restrict needs Linux.
func Restrict(Limits, func() error) error { return errors.ErrUnsupported }
