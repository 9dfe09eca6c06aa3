package prompt

// Repair returns the prompt that sends a change back with the errors that it brings.
func Repair(errors string) string {
	return WithContext("", Attached([]Attachment{{Kind: "new-errors", Text: errors}})) + "\n\n" + template("repair")
}
