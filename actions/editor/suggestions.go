package editor

// Suggestions is an editor that must be told when suggestions may have been turned on or off.
type Suggestions interface {
	// OfferSuggestions does not block.
	OfferSuggestions()
}
