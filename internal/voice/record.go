package voice

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/process"
)

// MaxLength is that of a recording.
const MaxLength = 5 * time.Minute

const (
	sampleRate = 16000
	maxBytes   = int(MaxLength/time.Second) * sampleRate * 2
)

// A Recording is 16-bit little-endian samples.
type Recording []byte

// Full reports whether it was stopped by MaxLength.
func (r Recording) Full() bool { return len(r) >= maxBytes }

// A capped buffer drops what is past its size, and then calls full.
type capped struct {
	data []byte
	size int
	full func()
}

func (c *capped) Write(p []byte) (int, error) {
	if c.data = append(c.data, p[:min(len(p), c.size-len(c.data))]...); len(c.data) == c.size && c.full != nil {
		c.full()
	}
	return len(p), nil
}

// Record records until ctx ends, the recorder does, or MaxLength has passed.
func (p Programs) Record(ctx context.Context) (Recording, error) {
	ctx, stop := context.WithTimeout(ctx, MaxLength+5*time.Second) // a microphone may take a moment to open
	defer stop()
	cmd, sound := exec.CommandContext(ctx, p.recorder[0], p.recorder[1:]...), &capped{size: maxBytes, full: stop}
	cmd.Stdout = sound
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it writes out the last word
	if err := run(cmd); err != nil && ctx.Err() == nil {
		return nil, err
	}
	return sound.data, nil
}

// run runs a program that cannot outlive this one. Its error has the program's last words.
func run(cmd *exec.Cmd) error {
	name, said := programName(cmd.Path), &capped{size: 1 << 20}
	cmd.Stderr, cmd.WaitDelay = said, time.Second
	kill, err := process.Start(cmd)
	if err == nil {
		defer kill()
		err = cmd.Wait()
	}
	if err == nil {
		return nil
	}
	last := bytes.TrimSpace(said.data)
	last = last[bytes.LastIndexByte(last, '\n')+1:]
	return phrase.Errorf("Dictation stopped, as %s failed: %s.", name, strings.TrimSuffix(phrase.Line(cmp.Or(string(last), err.Error()), 200), "."))
}

// hasSpeech reports whether something stands out from the background for long enough to be a word. Given less, Whisper invents some.
func (r Recording) hasSpeech() bool {
	const (
		frame    = sampleRate / 50 // 20 ms
		shortest = 6               // frames
		quietest = 100             // about -50 dB
	)
	var levels []float64
	for ; len(r) >= 2*frame; r = r[2*frame:] {
		var sum, squares float64
		for i := range frame {
			sample := float64(int16(binary.LittleEndian.Uint16(r[2*i:])))
			sum, squares = sum+sample, squares+sample*sample
		}
		levels = append(levels, math.Sqrt(max(0, squares/frame-sum*sum/frame/frame)))
	}
	slices.Sort(levels)
	return len(levels) >= shortest && levels[len(levels)-shortest] > max(quietest, 2*levels[len(levels)/10])
}

// wav returns the recording as the bytes of a WAV file.
func (r Recording) wav() []byte {
	r = r[:len(r)&^1]
	le := binary.LittleEndian
	header := append(le.AppendUint32([]byte("RIFF"), uint32(36+len(r))), "WAVEfmt "...)
	for _, field := range []uint32{16, 1 | 1<<16, sampleRate, 2 * sampleRate, 2 | 16<<16} { // size; PCM, mono; rates; bytes and bits of a sample
		header = le.AppendUint32(header, field)
	}
	return append(le.AppendUint32(append(header, "data"...), uint32(len(r))), r...)
}
