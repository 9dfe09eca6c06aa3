package prompt

// Earlier tells the model what became of its changes that were held: the files
// in which they still wait, if any, and whether the user has decided on some.
func Earlier(waiting string, decided bool) (notes []Attachment) {
	if waiting != "" {
		notes = append(notes, Attachment{Kind: "earlier-changes", Name: waiting, Text: template("earlier-waiting")})
	}
	if decided {
		notes = append(notes, Attachment{Kind: "earlier-changes", Text: template("earlier-decided")})
	}
	return notes
}

// Lost tells the model that the changes of its last turn are gone.
func Lost() Attachment { return Attachment{Kind: "earlier-changes", Text: template("earlier-lost")} }
