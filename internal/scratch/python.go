package scratch

import (
	_ "embed"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"opencode-lsp/internal/project"
)

// pythonRedirect makes Python import from a copy. It works while its folder is on PYTHONPATH.
//
//go:embed sitecustomize.py
var pythonRedirect []byte

const (
	redirectVariable = "OPENCODE_LSP_PYTHON" // holds that folder
	separator        = string(os.PathListSeparator)
	setsPythonPath   = "PYTHONPATH="
)

// pythonPaths counts the assignments to PYTHONPATH in a line that keep the redirection.
type pythonPaths struct{ kept int }

// keepRedirect puts the redirection's folder before each value that a line gives PYTHONPATH.
func (p *pythonPaths) keepRedirect(file *syntax.File) bool {
	const folder = `"$` + redirectVariable + `"`
	before := p.kept
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Assign:
			if n.Name == nil || n.Name.Value != "PYTHONPATH" || n.Naked || n.Append {
				break
			}
			if p.kept++; n.Value == nil {
				n.Value = word(folder)
			} else {
				n.Value.Parts = slices.Concat(word(folder+"'"+separator+"'").Parts, n.Value.Parts)
			}
		case *syntax.CallExpr:
			for _, w := range n.Args {
				if lit, ok := w.Parts[0].(*syntax.Lit); ok && n.Args[0].Lit() == "env" && strings.HasPrefix(lit.Value, setsPythonPath) {
					lit.Value = setsPythonPath + folder + "'" + separator + "'" + lit.Value[len(setsPythonPath):]
					p.kept++
				}
			}
		}
		return true
	})
	return p.kept > before
}

// dropsRedirect reports whether a line may still turn the redirection off.
func (p *pythonPaths) dropsRedirect(line string) bool {
	words := strings.Fields(line)
	for i, word := range words {
		if i > 0 && strings.Contains(words[i-1], "python") && project.Matches(word, "-I*", "-E*") {
			return true
		}
	}
	return strings.Count(line, setsPythonPath) > p.kept
}
