//go:build unix

package e2e_test

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
)

// Stand-ins for a recorder and for whisper.cpp; make test-voice runs the real ones.
const (
	standInRecorder = "#!/bin/sh\ncd \"${0%/*}\"; cat sound || exit 1; echo $$ >pid; exec sleep 600\n"
	standInWhisper  = "#!/bin/sh\ncd \"${0%/*}\"; wc -c >heard; printf '\\n[00:00:00.000 --> 00:00:02.000]   Add a test.\\n[00:00:02.000 --> 00:00:04.000]   [BLANK_AUDIO]\\n'\n"
)

func TestDictationWritesTheMessageAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	u := newUser(t, shared, testenv.Setup{Editor: editor.Options{Profile: editor.Helix}, Files: shop(".opencode/lsp.jsonc", `{"voice": {"recorder": "/bin/false"}}`)})
	own := func(name string) string { return filepath.Join(u.Home, name) }
	require.NoError(t, os.WriteFile(own("recorder"), []byte(standInRecorder), 0o700))
	require.NoError(t, os.WriteFile(own("whisper-cli"), []byte(standInWhisper), 0o700))
	u.WriteSettings(testenv.Settings{"voice": testenv.Settings{"recorder": own("recorder"), "whisper": own("whisper-cli"), "model": own("model.bin")}})
	route := u.Script(say("Never said."))
	b := u.Launch().Open("shop.go")
	b.At("Total(").Run("dictate", "")
	u.AwaitTold("voice", "a project cannot set that")
	u.AwaitTold("needs a model file")
	u.Write(own("model.bin"), "")
	c := awaitChat(u, func() { b.At("Total(").Run("dictate", "") })
	u.AwaitTold("recorder failed", "sound")
	u.AwaitEnd()

	record := func(sound string) (pid int) {
		u.Write(own("sound"), sound)
		u.Write(own("pid"), "")
		c.At(chatDivider).Run("dictate", "")
		c.await("● Recording")
		eventually(t, "the recorder", func() bool {
			data, _ := os.ReadFile(own("pid"))
			pid, _ = strconv.Atoi(strings.TrimSpace(string(data)))
			return pid > 0
		})
		return pid
	}
	gone := func(pid int) { eventually(t, "the recorder to end", func() bool { return !isRunning(pid) }) }
	silence := strings.Repeat("\x00", 32000)
	word := []byte(silence)
	for i := range 8000 {
		word = binary.LittleEndian.AppendUint16(word, uint16(int16(5000*math.Sin(float64(i)/10))))
	}

	record(silence)
	c.At(chatDivider).Actions().Click("Stop recording")
	u.AwaitTold("No speech was heard")
	u.AwaitEnd()
	pid := record(string(word))
	c.At(chatDivider).Actions().Click("Cancel dictation")
	u.AwaitEnd()
	gone(pid)
	require.NoFileExists(t, own("heard"))

	c.Append("Typed.")
	pid = record(string(word))
	b.At("Total(").Run("dictate", "")
	c.await("Add a test.", "\nReady ·")
	u.AwaitEnd()
	require.Equal(t, "Typed.\nAdd a test.", c.input())
	gone(pid)

	u.Write(own("sound"), strings.Repeat(string(word), 250))
	c.At(chatDivider).Run("dictate", "")
	u.AwaitTold("limit of 5 minutes")
	u.AwaitEnd()
	heard, err := os.ReadFile(own("heard"))
	require.NoError(t, err)
	require.Equal(t, strconv.Itoa(44+5*60*32000), strings.TrimSpace(string(heard)))
	require.Empty(t, route.Requests())

	pid = record(string(word))
	require.NoError(t, u.Server.Process.Kill())
	require.Error(t, u.Wait())
	gone(pid)
	u.Launch()
}
