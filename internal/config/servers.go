package config

import (
	"errors"
	"maps"
)

// LanguageServers say which server checks a language.
type LanguageServers struct {
	Off      bool
	Commands map[string][]string // by language; an empty one means no server
}

// languageServers lets a project turn a server off, and no more.
func (m *merger) languageServers(value any) error {
	s := &m.settings.LanguageServers
	languages, ok := asObject(value)
	if value == false {
		s.Off = true
		return nil
	} else if !ok {
		return mustBe("false, or an object with a command or false for each language")
	}
	keys := map[string]setter{}
	for language := range languages {
		keys[language] = func(value any) error {
			var command []string
			if value != false && m.origin == fromProject {
				return errors.New("a project cannot name a program, so move it to your own settings")
			} else if value != false {
				if err := commandLine(&command, "false, a program, or a list of a program and its arguments")(value); err != nil {
					return err
				}
			}
			commands := map[string][]string{}
			maps.Copy(commands, s.Commands)
			commands[language], s.Commands = command, commands
			return nil
		}
	}
	return m.object("languageServers.", keys)(value)
}
