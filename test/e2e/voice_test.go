//go:build voice && linux

package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/editor"
)

// The recorders and Whisper are real. The microphone is an ALSA device of the test's own, which reads espeak-ng's speech from a pipe.
func TestASpokenSentenceArrivesThroughWhisper(t *testing.T) {
	speech, err := exec.Command("sh", "-c", "espeak-ng -s 140 --stdout 'Please add a test for the empty list.' | sox - -t raw -r 16000 - pad 0.5 4").Output()
	require.NoError(t, err, "this needs espeak-ng and sox")
	for _, recorder := range []string{"rec", "sox", "arecord", "ffmpeg"} {
		t.Run(recorder, func(t *testing.T) {
			dir := t.TempDir()
			pipe, alsa := filepath.Join(dir, "speech"), filepath.Join(dir, "alsa.conf")
			require.NoError(t, syscall.Mkfifo(pipe, 0o600))
			microphone, err := os.OpenFile(pipe, os.O_RDWR, 0)
			require.NoError(t, err)
			defer func() { require.NoError(t, microphone.Close()) }()
			_, err = unix.FcntlInt(microphone.Fd(), unix.F_SETPIPE_SZ, len(speech)) // ALSA fills a short read with silence
			require.NoError(t, err)
			_, err = microphone.Write(speech)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(alsa, fmt.Appendf(nil, `pcm.default { type plug; slave { format S16_LE; rate 16000; channels 1
				pcm { type file; file "/dev/null"; infile %q; slave.pcm { type null } } } }`, pipe), 0o600))

			u := shared.NewUser(t, testenv.Setup{Files: shop(), Editor: editor.Options{Profile: editor.Neovim, Timeout: 5 * time.Minute},
				Env: []string{"ALSA_CONFIG_PATH=" + alsa, "AUDIODRIVER=alsa", "PATH=" + os.Getenv("PATH")}})
			defer func() { require.NoError(t, u.Close()) }()
			u.WriteSettings(testenv.Settings{"voice": testenv.Settings{"recorder": recorder, "model": os.Getenv("WHISPER_MODEL")}})
			b := u.Launch().Open("shop.go")
			c := awaitChat(u, func() { b.At("Total(").Run("dictate", "") })
			c.await("● Recording")
			eventually(t, "all but some silence to be heard", func() bool {
				left, err := unix.IoctlGetInt(int(microphone.Fd()), unix.TIOCINQ)
				return err == nil && left < 32000
			})
			c.At(chatDivider).Run("dictate", "")
			require.Equal(t, "Added to your message.", u.AwaitEnd().End, u.State().Messages)
			eventually(t, "the words", func() bool { return c.input() != "" })
			t.Log(c.input())
			require.Contains(t, strings.ToLower(c.input()), "a test for the empty list")
		})
	}
}
