package text

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// A buffer has blocks that differ only in their first line, as like functions do.
type buffer struct {
	blocks   []string
	revision *Revision
}

func (b *buffer) String() string { return strings.Join(b.blocks, "") }

// replace makes one edit, trimmed to what differs if the editor does that.
func (b *buffer) replace(from, to int, trimmed bool, blocks ...string) {
	start := len(strings.Join(b.blocks[:from], ""))
	e := Edit{Span{start, start + len(strings.Join(b.blocks[from:to], ""))}, strings.Join(blocks, "")}
	if trimmed {
		e = Narrow(b.String(), e)
	}
	b.blocks, b.revision = slices.Replace(b.blocks, from, to, blocks...), b.revision.Add(e)
}

func TestAChangeFollowsItsBlockThroughMovesAndCopies(t *testing.T) {
	block := func(name any, body string) string {
		return fmt.Sprintf("func %v() {\n\tstart()\n\t%s\n\tend()\n}\n\n", name, body)
	}
	rapid.Check(t, func(t *rapid.T) {
		b, trimmed := &buffer{revision: NewRevision()}, rapid.Bool().Draw(t, "trimmed")
		for i := range 5 {
			b.blocks = append(b.blocks, block(i, "old()"))
		}
		base, first, target := b.String(), b.revision, rapid.IntRange(0, 4).Draw(t, "target")
		for step := range rapid.IntRange(1, 4).Draw(t, "steps") {
			from := rapid.IntRange(0, len(b.blocks)-1).Draw(t, "from")
			to, moved := rapid.IntRange(0, len(b.blocks)-1).Draw(t, "to"), b.blocks[from]
			switch rapid.SampledFrom([]string{"cut and paste", "paste and cut", "add a twin"}).Draw(t, "kind") {
			case "cut and paste":
				b.replace(from, from+1, trimmed)
				b.replace(to, to, trimmed, moved)
			case "paste and cut":
				if b.replace(to, to, trimmed, moved); to <= from {
					from++
				}
				b.replace(from, from+1, trimmed)
			default:
				b.replace(to, to, trimmed, block(fmt.Sprint("twin", step), "old()"))
			}
		}
		change := strings.NewReplacer(block(target, "old()"), block(target, "new()")).Replace
		merged, clean := Compare(base, first, b.String(), b.revision).Merge(change(base))
		require.True(t, clean)
		require.Equal(t, change(b.String()), merged)
	})
}

func TestADeltaLosesNoTyping(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base, first := smallText().Draw(t, "base"), NewRevision()
		now, revision := base, first
		for range rapid.IntRange(0, 6).Draw(t, "edits") {
			runes := []rune(now)
			start := rapid.IntRange(0, len(runes)).Draw(t, "start")
			end := rapid.IntRange(start, len(runes)).Draw(t, "end")
			e := Edit{Span{len(string(runes[:start])), len(string(runes[:end]))}, smallText().Draw(t, "typed")}
			now, revision = Apply(now, e), revision.Add(e)
		}
		merged, clean := Compare(base, first, now, revision).Merge(base)
		require.True(t, clean)
		require.Equal(t, now, merged)
	})
}
