//go:build editors

package editors

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"opencode-lsp/internal/testenv/model"
)

// The recorder and Whisper are stand-ins; make test-voice runs the real ones.
func TestVSCodeTakesImagesTheTerminalAndSpeech(t *testing.T) {
	w := newWorld(t)
	recorder, whisper := filepath.Join(w.Home, "recorder"), filepath.Join(w.Home, "whisper-cli")
	must(t, os.WriteFile(recorder, []byte("#!/bin/sh\nhead -c 32000 /dev/zero; head -c 16000 /dev/urandom; exec sleep 600\n"), 0o700))
	must(t, os.WriteFile(whisper, []byte("#!/bin/sh\necho '[00:00:00.000 --> 00:00:02.000] Why does it fail?'\n"), 0o700))
	w.remoteSettings(t, fmt.Sprintf(`"opencode-lsp.voice": {"recorder": %q, "whisper": %q, "model": %q}`, recorder, whisper, whisper))
	v := openVSCode(t, w, "cart.go", `"terminal.integrated.defaultProfile.linux": "bash", "terminal.integrated.gpuAcceleration": "off"`)
	v.do("palette", "Terminal: Create New Terminal")
	v.await(".terminal-command-decoration", "")
	// VS Code may pass on no output of a command that ends at once.
	v.do("type", `printf '\e[31m%sken\e[0m\n' bro; read -s; false`+"\n")
	v.await(".xterm-rows", "broken")
	v.do("press", "Enter")
	v.await(".terminal-command-decoration.error", "")

	t.Log("speech, whose recording is in sight")
	v.do("palette", "OpenCode: New Chat")
	v.await(composer, "build")
	v.do("click", inView+`[aria-label="Dictate"]`)
	v.await(composer, "Recording")
	v.await(".statusbar-item", "Recording")
	v.screenshots("recording")
	v.do("click", inView+"button", "Stop recording")
	v.expect(inputBox, "it.value", "Why does it fail?")
	v.awaitGone(".statusbar-item", "Recording")

	t.Log("an image from the clipboard, and dropped files")
	var shot bytes.Buffer
	must(t, png.Encode(&shot, image.NewGray(image.Rect(0, 0, 300, 200))))
	encoded := base64.StdEncoding.EncodeToString(shot.Bytes())
	data := fmt.Sprintf("Uint8Array.from(atob(%q), (c) => c.charCodeAt(0))", encoded)
	v.do("evaluate", "body", "navigator.clipboard.write([new ClipboardItem({'image/png': new Blob(["+data+"], {type: 'image/png'})})])")
	v.do("click", inputBox)
	v.do("press", "Control+v")
	v.await(composer+" .chip", "image")
	v.do("evaluate", inputBox, `(() => { const d = new DataTransfer();
		d.items.add(new File([`+data+`], 'cart page.png')); d.items.add(new File(['words'], 'fake.png'));
		it.dispatchEvent(new DragEvent('drop', {dataTransfer: d, bubbles: true, cancelable: true})) })()`)
	v.await(composer+" .chip", "cart-page")
	v.await(".notification-list-item", "fake.png was not added")
	v.screenshots("images")
	v.do("click", inView+`[aria-label="Remove image"]`)
	v.awaitGone(composer+" .chip", "image")

	route := w.Model.Handle("Why does it fail", model.Say("The page is black."))
	v.say(" See @terminal.", "Enter")
	awaitPrompt(t, route, 0, "; false\nbroken\n[exit code 1]")
	if sent := string(route.Requests()[0].Body); strings.Count(sent, "data:image/") != 1 || !strings.Contains(sent, encoded) {
		t.Errorf("the model did not get that one image: %s", sent)
	}
	v.awaitReply("The page is black.")
	v.await(transcript+" .chip", "cart-page")
	v.awaitGone(composer+" .chip", "")
	v.screenshots("image-sent")
}
