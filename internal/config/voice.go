package config

// Voice says how speech becomes text. What is empty is looked for, or left to Whisper.
type Voice struct {
	Recorder []string `json:"recorder"` // a program and its arguments
	Whisper  string   `json:"whisper"`
	Model    string   `json:"model"`
	Language string   `json:"language"`
}

func (m *merger) voice() setter {
	v := &m.settings.Voice
	return m.notForProjects(m.object("voice.", map[string]setter{
		"recorder": commandLine(&v.Recorder, "a program, or a list of a program and its arguments"),
		"whisper":  executable(&v.Whisper),
		"language": typed(&v.Language, `a language's code, such as "en"`),
		"model": func(value any) error {
			if executable(&v.Model)(value) != nil {
				return mustBe("an absolute path, or the name of one of openai-whisper's models")
			}
			return nil
		},
	}))
}
