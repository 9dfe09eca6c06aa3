package nextedit_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/nextedit"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv/typist"
)

func TestAnOfferOutlastsLateNewsOfTheTextThatItIsFor(t *testing.T) {
	u := typist.New(t, store.Dir(t.TempDir()), `{"suggestions": "manual"}`)
	u.Open("shop.go", "package shop\n\nfunc Twice(n int) int {\n\tsum▮ := n + n\n\treturn sum\n}\n")
	u.Key("med")
	p := &nextedit.Predictor{Suggester: u.Suggestions, Changed: func() {}}
	require.NoError(t, p.Step(t.Context(), document.Target{Snapshot: u.File()}, command.NextEdit{}))

	p.Edited(u.File())
	require.Len(t, p.Marks(u.File()), 1)
	u.Key("s")
	p.Edited(u.File())
	require.False(t, p.HasMarks(u.Path))
}
