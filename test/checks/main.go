// Command checks measures the language servers' check on real projects: how
// many seeded type errors it catches, and how often it faults a real commit.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/servers"
	"opencode-lsp/internal/config"
	"opencode-lsp/internal/langserver"
	"opencode-lsp/internal/phrase"
	"opencode-lsp/internal/project"
	"opencode-lsp/internal/safe"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/testenv"
	"opencode-lsp/internal/testenv/servertest"
	"opencode-lsp/internal/text"
	"opencode-lsp/internal/workspace"
	"opencode-lsp/internal/xslices"
)

// A run is one server on a copy of one project.
type run struct {
	from, root string
	family     langserver.Family
	files      []string // in that family
	pool       *servers.Pool
	times      []time.Duration
	notes      []string
}

var (
	named   = flag.String("server", "", "gopls, ty, pyright, tsc or typescript-language-server; by default, the first of these for the project's language")
	setup   = flag.String("setup", "", "a shell command that installs the dependencies in the project's copy")
	judge   = flag.String("judge", "", "a shell command that prints the project's type errors; by default go vet, pyright or tsc")
	seeds   = flag.Int("seeds", 60, "how many errors to seed in each project")
	commits = flag.Int("commits", 50, "how many commits to check in each git repository")
)

func main() {
	flag.Parse()
	slog.SetLogLoggerLevel(slog.LevelWarn)
	testenv.Program{}.Run(func() (err error) {
		fmt.Println("| Project | Server | Seeded errors caught | Only in other files | Commits faulted | Falsely | With no verdict | Start | Median check | Within a second |\n|---|---|---|---|---|---|---|---|---|---|")
		var notes []string
		for _, from := range flag.Args() {
			r := &run{from: must(filepath.Abs(from))}
			err = errors.Join(err, r.measure())
			notes = append(notes, r.notes...)
		}
		fmt.Println("\n" + strings.Join(notes, "\n"))
		return err
	})
}

func (r *run) measure() (err error) {
	dir := workspace.Resolve(must(os.MkdirTemp("", "opencode-lsp-checks-")))
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	r.root = filepath.Join(dir, "project")
	if exec.Command("git", "clone", "--quiet", r.from, r.root).Run() != nil { // a plain folder has no commits to check
		must(0, os.CopyFS(r.root, os.DirFS(r.from)))
	}
	server, err := r.choose(must(project.Files(context.Background(), r.root)))
	if err != nil {
		return err
	} else if out, err := r.shell(*setup); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	r.pool = &servers.Pool{
		Documents: document.NewStore(dir), Settings: config.NewStore(config.Defaults().Lenses, func(config.Problem) {}),
		Work: safe.NewScope(func(error) {}), Dir: store.Dir(dir).Sub("servers"),
	}
	defer r.pool.Work.Close()
	r.pool.Settings.SetEditor(fmt.Appendf(nil, `{"languageServers": {%q: %q}}`, r.family.Name, must(server.Path())))
	start := r.warm(r.files[0])
	seeded, replayed := r.seed(), r.replay()
	if slices.Sort(r.times); len(r.times) == 0 {
		return errors.New("nothing was checked in " + r.from)
	}
	within, _ := slices.BinarySearch(r.times, time.Second)
	fmt.Printf("| %s | %s | %s | %s | %v | %v | %d%% |\n", filepath.Base(r.from), server.Name, seeded, replayed,
		start.Round(100*time.Millisecond), r.times[len(r.times)/2].Round(time.Millisecond), 100*within/len(r.times))
	return nil
}

// choose settles on the language that most of the files have, and returns its server.
func (r *run) choose(names []string) (chosen servertest.Server, err error) {
	for _, s := range servertest.All {
		family := langserver.FamilyOf(s.Project.Main)
		if own := xslices.Filter(names, family.Has); len(own) > len(r.files) && cmp.Or(*named, s.Name) == s.Name {
			chosen, r.family, r.files = s, family, xslices.Map(own, func(name string) string { return filepath.Join(r.root, name) })
		}
	}
	if r.files == nil {
		return chosen, errors.New("there is no server for " + r.from)
	} else if r.family.Name == "typescript" && !slices.Contains(names, "tsconfig.json") { // as in a published package
		err = os.WriteFile(filepath.Join(r.root, "tsconfig.json"), []byte(chosen.Project.Files()["tsconfig.json"]), 0o600)
	}
	return chosen, err
}

// note describes a miss or an alarm, for after the table.
func (r *run) note(what, path string, line int, about string) {
	name, _ := workspace.Rel(r.root, path)
	r.notes = append(r.notes, fmt.Sprintf("- %s: %s, %s:%d: %s", filepath.Base(r.from), what, name, line, phrase.Line(about, 240)))
}

func must[T any](v T, err error) T {
	if err != nil {
		testenv.Program{}.Fatalf("%v", err)
	}
	return v
}

func (r *run) git(args ...string) string {
	cmd := exec.Command("git", append([]string{"-c", "core.quotePath=false"}, args...)...)
	cmd.Dir, cmd.Stderr = r.root, os.Stderr
	return string(must(cmd.Output()))
}

func (r *run) shell(command string) (string, error) {
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir = r.root
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// warm waits until the server has loaded the project as it is on disk, and returns how long that took.
func (r *run) warm(path string) time.Duration {
	if r.family.Name == "go" {
		_, _ = r.shell("go mod download") // without them, fewer commits are checked
	}
	began := time.Now()
	for time.Since(began) < 3*time.Minute {
		if client, err := r.pool.Client(r.pool.Work, r.root, path, "", nil); err == nil {
			_, _ = client.Problems(r.pool.Work, path)
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return time.Since(began)
}

func (r *run) check(changes ...workspace.Change) langserver.Verdict {
	began := time.Now()
	verdict, _ := r.pool.Begin(r.pool.Work, r.root, changes).Wait(r.pool.Work, 2*servers.Patience)
	r.times = append(r.times, time.Since(began))
	return verdict
}

// replay checks each commit as a draft over its parent. An alarm is false unless the judge finds more errors too.
// A commit that changes the project's settings or dependencies is left out, as a draft installs nothing.
func (r *run) replay() (cells string) {
	if _, err := os.Stat(filepath.Join(r.root, ".git")); err != nil {
		return "| |"
	}
	played, alarms, unfounded, clean := 0, 0, 0, 0
	for commit := range strings.FieldsSeq(r.git("rev-list", "--min-parents=1", "--no-merges", "HEAD")) {
		if played == *commits {
			break
		}
		changes := r.changesOf(commit)
		if len(changes) == 0 {
			continue
		}
		r.git("checkout", "--quiet", "--force", commit+"^")
		r.warm(changes[0].Path)
		verdict := r.check(changes...)
		if played++; verdict.Clean() != "" {
			clean++
		} else if len(verdict.Errors) > 0 {
			alarms++
			first, before, kind := verdict.Errors[0], r.errorsOnDisk(), "real error"
			if r.git("checkout", "--quiet", "--force", commit); r.errorsOnDisk() <= before {
				unfounded, kind = unfounded+1, "false error"
			}
			r.note(fmt.Sprintf("%s at %.8s", phrase.Count(len(verdict.Errors), kind), commit), first.Path, first.Line+1, phrase.Line(first.Message, 140)+" in: "+first.Source)
		}
	}
	return fmt.Sprintf("%d of %d | %d | %d", alarms, played, unfounded, played-alarms-clean)
}

func (r *run) changesOf(commit string) (changes []workspace.Change) {
	for line := range strings.Lines(r.git("diff", "--name-status", "--find-renames", commit+"^", commit)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		kind, from, to := fields[0][0], fields[1], fields[len(fields)-1]
		if r.family.IsManifest(to) {
			return nil
		} else if !r.family.Has(to) {
			continue
		}
		c := workspace.Change{Path: filepath.Join(r.root, to), Created: kind == 'A', Deleted: kind == 'D'}
		if !c.Created {
			c.Base = text.Plain(r.git("show", commit+"^:"+from))
		}
		if !c.Deleted {
			c.Text = text.Plain(r.git("show", commit+":"+to))
		}
		if kind == 'R' {
			changes = append(changes, workspace.Change{Path: filepath.Join(r.root, from), Base: c.Base, Deleted: true})
			c.Base, c.Created, c.From = "", true, filepath.Join(r.root, from)
		}
		changes = append(changes, c)
	}
	return changes
}
