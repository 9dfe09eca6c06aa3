//go:build editors && desktop

package editors

import (
	"bufio"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
)

// A desktop is an X server with a window manager, for the programs of one user.
// It is driven by keys and clicks, and read by OCR. A failed test keeps a picture of it.
type desktop struct {
	t     *testing.T
	world *world
}

func (w *world) desktop(t *testing.T) *desktop {
	t.Helper()
	d := &desktop{t, w}
	server := w.command(t, "Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1600x1000x24")
	out, err := server.StdoutPipe()
	must(t, err)
	must(t, server.Start())
	number, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	runtime := filepath.Dir(w.socket(t))
	w.Env = append(w.Env, "DISPLAY=:"+strings.TrimSpace(number), "XDG_RUNTIME_DIR="+runtime, "OMP_THREAD_LIMIT=1",
		"DBUS_SESSION_BUS_ADDRESS=unix:path="+runtime+"/bus", "DBUS_SYSTEM_BUS_ADDRESS=unix:path="+runtime+"/bus")
	t.Cleanup(func() {
		if t.Failed() {
			d.Picture("failed")
			t.Logf("the screen:\n%s", d.Screen())
		}
	})
	d.start("dbus-daemon", "--session", "--address", "unix:path="+runtime+"/bus")
	d.start("openbox", "--startup", "touch "+runtime+"/managed")
	eventually(t, "the desktop", func() bool {
		_, bus := os.Stat(runtime + "/bus")
		_, manager := os.Stat(runtime + "/managed")
		return bus == nil && manager == nil
	})
	return d
}

func (d *desktop) start(name string, args ...string) {
	d.t.Helper()
	must(d.t, d.world.command(d.t, name, args...).Start())
}

func (d *desktop) xdotool(args ...string) {
	d.t.Helper()
	d.world.run(d.t, "xdotool", args...)
}

// Fill waits for the window with a title, and gives it the whole screen.
func (d *desktop) Fill(title string) {
	d.t.Helper()
	d.AwaitTitle(title)
	d.xdotool("getactivewindow", "windowmove", "0", "0", "windowsize", "1598", "975")
}

// AwaitTitle returns once the active window's title has some text.
func (d *desktop) AwaitTitle(text string) {
	d.t.Helper()
	eventually(d.t, text+" in the title", func() bool { return strings.Contains(d.title(), text) })
}

func (d *desktop) title() string {
	title, _ := d.world.command(d.t, "xdotool", "getactivewindow", "getwindowname").Output() // none may be active yet
	return string(title)
}

// Keys presses keys by their names in X, such as "Return" and "ctrl+z".
func (d *desktop) Keys(keys ...string) {
	d.t.Helper()
	d.xdotool(append([]string{"key"}, keys...)...)
}

// Type types text as it is.
func (d *desktop) Type(text string) {
	d.t.Helper()
	d.xdotool("type", "--", text)
}

// Copy returns the whole text of the document that has the keyboard.
func (d *desktop) Copy() (text string) {
	d.t.Helper()
	empty := d.world.command(d.t, "xclip", "-selection", "clipboard", "-in", os.DevNull)
	must(d.t, empty.Run())
	eventually(d.t, "the clipboard", func() bool {
		d.Keys("ctrl+a", "ctrl+c")
		out, _ := d.world.command(d.t, "xclip", "-selection", "clipboard", "-out").Output() // it fails while the owner changes
		text = string(out)
		return text != ""
	})
	return text
}

// Picture saves the screen in .tools/pictures.
func (d *desktop) Picture(name string) {
	d.t.Helper()
	path := filepath.Join(root, ".tools", "pictures", strings.ReplaceAll(d.t.Name(), "/", "-")+"-"+name+".png")
	must(d.t, os.MkdirAll(filepath.Dir(path), 0o700))
	d.world.run(d.t, "import", "-window", "root", path)
}

// A word is one on the screen.
type word struct {
	text string
	at   image.Point // its middle
}

func (d *desktop) words() (words []word) {
	d.t.Helper()
	picture := filepath.Join(d.world.Home, "screen.pgm")
	d.world.run(d.t, "import", "-window", "root", "-depth", "8", picture)
	for line := range strings.Lines(d.world.run(d.t, "tesseract", picture, "-", "--psm", "11", "-c", "tessedit_do_invert=0", "tsv")) {
		// level, page, block, paragraph, line, word, left, top, width, height, confidence, text
		if fields := strings.Fields(line); len(fields) == 12 && fields[0] == "5" {
			number := func(i int) int {
				n, err := strconv.Atoi(fields[i])
				must(d.t, err)
				return n
			}
			words = append(words, word{fields[11], image.Pt(number(6)+number(8)/2, number(7)+number(9)/2)})
		}
	}
	return words
}

func (d *desktop) Screen() (text string) {
	for _, w := range d.words() {
		text += w.text + " "
	}
	return text
}

// look returns where text ends on the screen. It goes by letters alone, since OCR is unsure of the rest.
func (d *desktop) look(text string) (image.Point, bool) {
	letters := func(s string) string {
		return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) }), "")
	}
	// OCR may give words column by column, so each line is put together from their places.
	words := d.words()
	across := slices.SortedFunc(slices.Values(words), func(a, b word) int { return a.at.X - b.at.X })
	for _, line := range slices.SortedFunc(slices.Values(words), func(a, b word) int { return a.at.Y - b.at.Y }) {
		var read strings.Builder
		for _, w := range across {
			if max(w.at.Y-line.at.Y, line.at.Y-w.at.Y) > 6 {
				continue
			}
			if read.WriteString(letters(w.text)); strings.Contains(read.String(), letters(text)) {
				return w.at, true
			}
		}
	}
	return image.Point{}, false
}

// Read is Find, as whatever opens takes the keyboard.
func (d *desktop) Read(text string) {
	d.t.Helper()
	d.Find(text)
}

// Find returns where text is on the screen. It presses keys that open a menu, if any, as often as it takes.
func (d *desktop) Find(text string, keys ...string) (at image.Point) {
	d.t.Helper()
	eventually(d.t, text+" on the screen", func() (found bool) {
		if keys != nil {
			d.Keys(keys...)
		}
		for look := 0; look < 2 && !found; look++ { // a menu takes a moment to draw
			at, found = d.look(text)
		}
		return found
	})
	return at
}

// Click clicks on what Find finds, and takes the pointer away.
func (d *desktop) Click(text string, keys ...string) {
	d.t.Helper()
	at := d.Find(text, keys...)
	d.xdotool("mousemove", strconv.Itoa(at.X), strconv.Itoa(at.Y), "click", "1", "mousemove", "800", "0")
}
