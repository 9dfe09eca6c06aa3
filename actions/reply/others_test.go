package reply

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"opencode-lsp/codelens"
	"opencode-lsp/internal/text"
)

func TestAReplyChangesOtherFilesWholeOrNotAtAll(t *testing.T) {
	const own, other = "package a\n\nfunc A() int { return b.half(2) }\n", "package b\n\nfunc half(n int) int { return n / 2 }\n"
	language := codelens.Detect("a.go", "")
	target := Target{Text: own, Span: text.Span{Start: 11, End: len(own) - 1}, Language: language, Others: func(name string) (Target, bool) {
		return Target{Text: other, Language: language}, name == "b/b.go"
	}}
	const pair = "<find>half(</find><replace>Half(</replace>"
	in := func(name, pairs string) string {
		return `<other-file path="` + name + "\">\n" + pairs + "\n</other-file>\n"
	}
	exported := []Other{{"b/b.go", "package b\n\nfunc Half(n int) int { return n / 2 }\n"}}

	both := pair + "\n" + in("b/b.go", pair) + "It was not exported."
	r := target.Apply(both, false)
	assert.Nil(t, r.Doubt)
	assert.Equal(t, "package a\n\nfunc A() int { return b.Half(2) }\n", r.Text)
	assert.Equal(t, exported, r.Others)
	assert.Equal(t, "It was not exported.", target.Remarks(both))

	r = target.Apply(in("b/b.go", pair), false)
	assert.Equal(t, Result{Text: own, Span: target.Span, Usable: true, Others: exported}, r)

	for _, bad := range []string{
		in("c.go", pair), in("b/b.go", ""), in("b/b.go", "<replacement>x</replacement>"), in("b/b.go", "<find>n</find><replace>m</replace>"),
		in("b/b.go", "<find>2 }</find><replace>2</replace>"), `<other-file path="b/b.go">` + pair, "<other-file>" + pair + "</other-file>",
		"```go\nfunc A() int { return b.Half(2) }\n```\n" + in("b/b.go", pair),
		"~~~go\nfunc A() int { return b.Half(2) }\n~~~\n" + in("b/b.go", pair), "<target>func A() int { return b.Half(2) }</target>\n" + in("b/b.go", pair),
	} {
		r := target.Apply(bad, false)
		assert.NotNil(t, r.Doubt, bad)
		assert.False(t, r.Usable, bad)
	}

	t.Log("what is meant for another file never goes to this one, whatever words this one has")
	target.Text = own + "\n// See another-file.go.\n"
	r = target.Apply(in("b/b.go", pair), false)
	assert.Equal(t, Result{Text: target.Text, Span: target.Span, Usable: true, Others: exported}, r)
	assert.Nil(t, target.Apply("<find>another-file.go</find><replace>another-file.txt</replace>\n"+in("b/b.go", pair), false).Doubt)
	target.Text = own + "\n// <other-file> is a tag.\n"
	assert.False(t, target.Apply(in("b/b.go", pair), false).Usable)
	assert.Contains(t, target.Apply("<find><other-file> is</find><replace><other-file> was</replace>", false).Text, "<other-file> was")
}
