package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var sizes = []int{1_000, 10_000, 100_000}

func inLines(n int) string { return fmt.Sprintf("%dk lines", n/1000) }

// with calls use with a fresh server, if its program was given.
func with(program string, use func(*peer)) {
	if program == "" {
		return
	}
	dir := must(os.MkdirTemp("", "opencode-lsp-bench-"))
	defer func() { check(os.RemoveAll(dir)) }()
	check(os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module corpus\n\ngo 1.24\n"), 0o600))
	p := launch(dir, program)
	defer p.stop()
	use(p)
}

func (b *bench) start() {
	dir := must(os.MkdirTemp("", "opencode-lsp-bench-"))
	defer func() { check(os.RemoveAll(dir)) }()
	starting := func(program string) func() time.Duration {
		if program == "" {
			return nil
		}
		return func() time.Duration {
			var p *peer
			defer func() { p.stop() }()
			return timed(func() { p = launch(dir, program) })
		}
	}
	m := medians(60, starting(b.binary), starting(b.helixAssist))
	row("Start to `initialize` reply", m[0], "helix-assist", m[1])
	if b.gopls != "" {
		row("Start to `initialize` reply", m[0], "gopls", medians(10, starting(b.gopls))[0])
	}
}

func (b *bench) idle() {
	const watch = 5 * time.Second
	memory := func(program string) (resident, private size) {
		with(program, func(p *peer) {
			time.Sleep(time.Second)
			resident, private = p.process().memory("VmRSS"), p.process().memory("RssAnon")
		})
		return resident, private
	}
	dir := must(os.MkdirTemp("", "opencode-lsp-bench-"))
	defer func() { check(os.RemoveAll(dir)) }()
	ours, private := memory(uncached(dir, b.binary))
	theirs, theirPrivate := memory(uncached(dir, b.helixAssist))
	row("Idle memory, resident", ours, "helix-assist", theirs)
	row("Idle memory, private", private, "helix-assist", theirPrivate)
	justBuilt, _ := memory(b.binary)
	row("Idle memory, resident, straight after a build", justBuilt, "", 0)
	with(b.binary, func(p *peer) {
		corpora := b.corpora()
		for _, c := range corpora {
			files := c.files(67)
			for i := range 67 {
				p.open(fmt.Sprint("file", i, c.extension), c.language, files[i%len(files)]).ask("codeLens")
			}
		}
		time.Sleep(time.Second)
		row("Memory with 201 files open, lenses shown", p.process().memory("VmRSS"), "", 0)
		before := p.process().wakeUps()
		time.Sleep(watch)
		fmt.Printf("| Wake-ups in the next %v | %d | | | |\n", watch, p.process().wakeUps()-before)
	})
}

// uncached returns a copy of a program that must be read from the disk. Linux
// may cache a file that was just written in blocks of 2 MB, and then counts a
// whole block as resident for each page that is touched.
func uncached(dir, program string) string {
	if program == "" {
		return ""
	}
	path := filepath.Join(dir, filepath.Base(program))
	output("dd", "if="+program, "of="+path, "bs=1M", "conv=fsync", "oflag=nocache")
	output("dd", "if="+path, "iflag=nocache", "count=0")
	check(os.Chmod(path, 0o700))
	return path
}

// afterKey returns the median time from a keystroke to the answer to a request.
func afterKey(buf *buffer, method, want string, rounds int) time.Duration {
	return medians(rounds, func() time.Duration {
		key, reply := buf.key(), []byte(nil)
		took := timed(func() {
			key()
			reply = buf.ask(method)
		})
		if !bytes.Contains(reply, []byte(want)) {
			check(errors.New(buf.cmd.Path + " did not answer " + method + " with " + want))
		}
		return took
	})[0]
}

func (b *bench) typing() {
	for _, c := range b.corpora() {
		for _, lines := range sizes {
			content := c.text(lines)
			var ours, theirs time.Duration
			with(b.binary, func(p *peer) {
				ours = afterKey(p.open("a"+c.extension, c.language, content), "codeAction", "Refactor", 500)
			})
			with(b.helixAssist, func(p *peer) {
				buf := p.open("a"+c.extension, c.language, content)
				buf.whole = true
				theirs = afterKey(buf, "codeAction", "title", 40)
			})
			row(fmt.Sprintf("Keystroke and code action, %s, %s", c.name, inLines(lines)), ours, "helix-assist", theirs)
		}
	}
}

func (b *bench) lenses() {
	for _, lines := range sizes {
		var symbols time.Duration
		with(b.gopls, func(p *peer) {
			content := goCorpus().text(lines)
			check(os.WriteFile(filepath.Join(p.dir, "a.go"), []byte(content), 0o600))
			symbols = afterKey(p.open("a.go", "go", content), "documentSymbol", "selectionRange", 15)
		})
		for _, c := range b.corpora() {
			content := c.text(lines)
			with(b.binary, func(p *peer) {
				var buf *buffer
				row(fmt.Sprintf("First lenses, %s, %s", c.name, inLines(lines)), timed(func() {
					buf = p.open("a"+c.extension, c.language, content)
					buf.ask("codeLens")
				}), "", 0)
				row(fmt.Sprintf("Keystroke and lenses, %s, %s", c.name, inLines(lines)), afterKey(buf, "codeLens", "Refactor", 40), "gopls, symbols of Go", symbols)
			})
		}
	}
}

// limits shows that time and memory grow no faster than the input: ten times as much is 0.10x at worst.
func (b *bench) limits() {
	files := goCorpus().files(100)
	for _, c := range []struct {
		name, extension string
		documents       func(scale int) []string
	}{
		{"a file of 100k lines", ".go", func(scale int) []string { return []string{goCorpus().text(scale * 10_000)} }},
		{"a line of 5 MB", ".js", func(scale int) []string {
			return []string{"var a = [" + strings.Repeat("'я😀', ", scale*50_000) + "];\n"}
		}},
		{"1,000 open documents", ".go", func(scale int) []string { return slices.Repeat(files, 100)[:scale*100] }},
	} {
		var grew [2]size
		measure := func(i, scale int) func() time.Duration {
			return func() (took time.Duration) {
				with(b.binary, func(p *peer) {
					before := p.process().memory("VmRSS")
					documents := c.documents(scale)
					took = timed(func() {
						for n, content := range documents {
							use(p.open(fmt.Sprint("a", n, c.extension), "", content))
						}
					})
					grew[i] = p.process().memory("VmRSS") - before
				})
				return took
			}
		}
		took := medians(3, measure(0, 10), measure(1, 1))
		row("Open, type and ask, "+c.name, took[0], "a tenth of it", took[1])
		row("Memory for "+c.name, grew[0], "a tenth of it", grew[1])
	}
}

// underUlimit opens a document over the limit of 32 MB, and one just under it, in a server that has 2 GB of address space.
func (b *bench) underUlimit() {
	dir := must(os.MkdirTemp("", "opencode-lsp-bench-"))
	defer func() { check(os.RemoveAll(dir)) }()
	code := goCorpus().text(1_300_000)
	for _, c := range []struct {
		outcome, reply string
		megabytes      int
	}{{"refused", `"result":[]`, 35}, {"followed", "Refactor", 31}} {
		p := launch(dir, "sh", "-c", `ulimit -v 2000000 && GOMAXPROCS=16 exec "$0"`, b.binary) // each thread takes some of it
		content := code[:strings.LastIndex(code[:c.megabytes<<20], "\nfunc ")+1]
		expect(string(p.open("a.go", "go", content).ask("codeAction")), c.reply)
		name := fmt.Sprintf("A document of %d MB under `ulimit -v` of 2 GB is %s: ", c.megabytes, c.outcome)
		row(name+"CPU time", p.process().settle(), "", 0)
		row(name+"most memory", p.process().memory("VmHWM"), "", 0)
		p.stop()
	}
}

func use(buf *buffer) {
	buf.ask("codeLens")
	buf.key()()
	buf.ask("codeAction")
	buf.ask("codeLens")
}
