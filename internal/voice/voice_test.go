//go:build unix

package voice

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/config"
)

func TestFindSaysAllThatIsMissing(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	install := func(name string) string {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), nil, 0o700))
		return filepath.Join(bin, name)
	}
	lacks := func(s config.Voice, words string) {
		_, err := Find(s)
		require.ErrorContains(t, err, words)
	}
	lacks(config.Voice{}, "a recorder: install SoX")
	lacks(config.Voice{}, "It also needs Whisper: install whisper.cpp")
	install("arecord")
	lacks(config.Voice{}, "Dictation needs Whisper")
	lacks(config.Voice{Recorder: []string{"rec"}}, "rec is not there")
	cpp := install("whisper-cli")
	lacks(config.Voice{}, "a model file")
	lacks(config.Voice{Model: "base"}, "a model file")
	openAI := install("whisper")
	lacks(config.Voice{}, "needs ffmpeg")
	install("ffmpeg")

	p, err := Find(config.Voice{})
	require.NoError(t, err)
	require.Equal(t, []string{openAI, "base", filepath.Join(bin, "arecord"), "-q"}, append([]string{p.whisper, p.model}, p.recorder[:2]...))
	p, err = Find(config.Voice{Model: install("ggml.bin"), Recorder: []string{"ffmpeg", "-own"}})
	require.NoError(t, err)
	require.Equal(t, []string{cpp, filepath.Join(bin, "ffmpeg"), "-own"}, append([]string{p.whisper}, p.recorder...))
}

func TestOnlySpeechBecomesWords(t *testing.T) {
	require.Equal(t, "Call it (twice) now. Für alle.", words("Detected language: English\n[00:00.000 --> 00:02.000]  Call it (twice) [MUSIC] now.\r\n"+
		"[00:00:02.000 --> 00:00:03.000]  (wind blowing) *cough*\n[00:03.000 --> 00:04.000] [ Silence ]\n[00:04.000 --> 00:05.000] ♪ Für alle.\n"))
	noise := func(r Recording, samples, loudness int) Recording {
		for range samples {
			r = binary.LittleEndian.AppendUint16(r, uint16(500+rand.IntN(2*loudness+1)-loudness))
		}
		return r
	}
	require.False(t, Recording{1}.hasSpeech())
	require.False(t, noise(nil, sampleRate, 0).hasSpeech())
	require.False(t, noise(nil, sampleRate, 2000).hasSpeech(), "a fan")
	require.False(t, noise(noise(nil, sampleRate, 50), sampleRate/25, 9000).hasSpeech(), "a key")
	require.True(t, noise(noise(nil, sampleRate, 50), sampleRate/4, 600).hasSpeech())
}
