// Package voice records speech and transcribes it, with programs on the user's machine.
// A recording goes from one program's output to the other's input and is never a file, so
// nothing of it is left, however this process ends. The package does not know what the words are for.
package voice

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"opencode-lsp/internal/config"
	"opencode-lsp/internal/phrase"
)

// Programs are a recorder and a Whisper that have been found.
type Programs struct {
	recorder                 []string
	whisper, model, language string
}

// recorders are those that we know, the best first, with the arguments for raw 16-bit mono sound at 16 kHz on standard output.
var recorders = [][2]string{
	{"rec", "-q -t raw -r 16000 -c 1 -b 16 -e signed-integer -L -"},
	{"sox", "-q -r 16000 -c 1 -d -t raw -r 16000 -c 1 -b 16 -e signed-integer -L -"},
	{"arecord", "-q -t raw -r 16000 -c 1 -f S16_LE"},
	{"ffmpeg", "-nostdin -loglevel error " + ffmpegInput() + " -ar 16000 -ac 1 -f s16le -flush_packets 1 -"},
}

func ffmpegInput() string {
	if runtime.GOOS == "darwin" {
		return "-f avfoundation -i :default"
	}
	return "-f alsa -sample_rate 16000 -channels 1 -i default"
}

// Find returns the programs that the settings name, or else those on PATH. Its error says all that is to be installed.
func Find(s config.Voice) (p Programs, err error) {
	var lacks []string
	for _, lack := range []string{p.findRecorder(s.Recorder), p.findWhisper(s)} {
		if lack != "" {
			lacks = append(lacks, lack)
		}
	}
	if lacks != nil {
		return p, phrase.Error("Dictation needs " + strings.Join(lacks, " It also needs "))
	}
	return p, nil
}

// programName returns a program's name without its folder or ".exe".
func programName(path string) string {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
}

// findRecorder returns what is lacking, if anything is.
func (p *Programs) findRecorder(own []string) string {
	if len(own) > 0 {
		path, err := exec.LookPath(own[0])
		if err != nil {
			return fmt.Sprintf("its recorder, and %s is not there: install it, or change the setting voice.recorder.", own[0])
		}
		p.recorder = append([]string{path}, own[1:]...)
		for _, known := range recorders {
			if len(own) == 1 && programName(path) == known[0] {
				p.recorder = append(p.recorder, strings.Fields(known[1])...)
			}
		}
		return ""
	}
	for _, known := range recorders {
		// On Windows, ffmpeg has no default microphone.
		if (known[0] != "ffmpeg" || runtime.GOOS != "windows") && p.findRecorder(known[:1]) == "" {
			return ""
		}
	}
	return "a recorder: install SoX, arecord or ffmpeg, or name one in the setting voice.recorder."
}

// findWhisper returns what is lacking, if anything is.
func (p *Programs) findWhisper(s config.Voice) string {
	if s.Whisper == "" {
		lack := "Whisper: install whisper.cpp (whisper-cli, with a model file in the setting voice.model) or openai-whisper, or name it in the setting voice.whisper."
		for _, s.Whisper = range []string{"whisper-cli", "whisper"} {
			// A ggml file is of no use to openai-whisper.
			if _, err := exec.LookPath(s.Whisper); err == nil && (s.Whisper != "whisper" || filepath.Ext(s.Model) != ".bin") {
				if lack = p.findWhisper(s); lack == "" {
					break
				}
			}
		}
		return lack
	}
	path, err := exec.LookPath(s.Whisper)
	if err != nil {
		return fmt.Sprintf("Whisper, and %s is not there: install it, or change the setting voice.whisper.", s.Whisper)
	}
	if p.whisper, p.model, p.language = path, s.Model, s.Language; p.isOpenAI() {
		if _, err := exec.LookPath("ffmpeg"); err != nil {
			return "ffmpeg, with which openai-whisper reads sound: install it."
		}
		p.model = cmp.Or(s.Model, "base")
	} else if info, err := os.Stat(s.Model); err != nil || info.IsDir() || !filepath.IsAbs(s.Model) {
		return "a model file for whisper.cpp: download one, such as ggml-base.bin, and put its whole path in the setting voice.model."
	}
	return ""
}

// isOpenAI tells openai-whisper, whose program is "whisper", from whisper.cpp.
func (p Programs) isOpenAI() bool { return programName(p.whisper) == "whisper" }
