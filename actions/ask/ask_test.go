package ask_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/actions/ask"
	"opencode-lsp/actions/command"
	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/internal/testenv/fake"
)

// waiting asks in an editor that has no prompt, and returns once the question has its mark.
func waiting(t *testing.T, e *fake.Engine, in document.Snapshot, q editor.Question) <-chan []string {
	answer := make(chan []string, 1)
	go func() {
		answer <- e.Questions.Ask(t.Context(), ask.Question{Question: q, At: document.Target{Snapshot: in}})
	}()
	synctest.Wait()
	return answer
}

func TestAQuestionIsAnsweredThroughItsMark(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := fake.New(t)
		in := e.Snapshot(e.File("a.txt", "a\n"))
		answer := waiting(t, e, in, editor.Question{Message: "Which?", Options: []string{"x", "y", "z"}, Multiple: true})
		for _, title := range []string{"[ ] z", "[ ] y", "[x] z", "[ ] x", "Done choosing"} {
			offers := map[string]command.Command{}
			for _, o := range e.Questions.Marks(in)[0].Offers {
				offers[o.Title] = o.Command
			}
			require.Contains(t, offers, title)
			require.NoError(t, e.Do(offers[title]))
		}
		require.Equal(t, []string{"y", "x"}, <-answer)
		require.Empty(t, e.Questions.Marks(in))
	})
}

func TestTypedAnswersAndSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := fake.New(t)
		in, q := e.Snapshot(e.File("a.txt", "a\n")), editor.Question{Message: "May I?", Options: []string{"Reject", "Allow once"}, Unprompted: true}
		answer := waiting(t, e, in, q)
		require.ErrorContains(t, e.Do(command.Answer{Instruction: "maybe"}), "Answer with one of: Reject, Allow once")
		require.NoError(t, e.Do(command.Answer{Instruction: "allow ONCE"}))
		require.Equal(t, []string{"Allow once"}, <-answer)

		answer, asked := waiting(t, e, in, q), time.Now()
		require.Empty(t, <-answer)
		require.Equal(t, 15*time.Minute, time.Since(asked))
	})
}
