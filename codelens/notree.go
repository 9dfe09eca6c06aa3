//go:build !cgo

package codelens

// TreeSitter reports whether this build has the tree-sitter grammars, which need cgo.
// Without them the scanner stands in.
const TreeSitter = false

func findInTree(*Index, *Language, string, *layout) ([]find, bool) { return nil, false }

func validTree(*Language, string) bool { return true }

func forgetTree(*Index) {}
