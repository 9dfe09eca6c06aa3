package config

import "slices"

// ModeWith returns the mode of a conversation that has chosen its own, which may be "". Plan in the settings holds for all.
func (s Settings) ModeWith(own string) string {
	if s.Mode == Plan || !slices.Contains([]string{Plan, Build, Auto}, own) {
		return s.Mode
	}
	return own
}
