package soak_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"opencode-lsp/agent"
	"opencode-lsp/internal/testenv/editor"
)

// In this project all functions look alike, so that only a name says where an edit has landed.
var (
	twinPattern  = regexp.MustCompile(`(?s)func (\w+)\(\) \{\n.*?\n\}\n\n`)
	valuePattern = regexp.MustCompile(`step\(\d+\)`)
	orderPattern = regexp.MustCompile(`order (\d+):((?: \w+\.go/\w+(?:\.go)?)+);`)
)

func twin(name string, value int) string {
	return fmt.Sprintf("func %s() {\n\tstep(%d)\n\tif true {\n\t}\n\tstep(%[2]d)\n}\n\n", name, value)
}

// A follower does what an instruction orders: it sets functions to the order's number, and renames files.
type follower struct{ renumberer }

func (*follower) Run(ctx context.Context, req agent.Request) (agent.Result, error) {
	order := orderPattern.FindStringSubmatch(req.Prompt.String())
	set := func(code string) string { return valuePattern.ReplaceAllString(code, "step("+order[1]+")") }
	pause := func() { time.Sleep(time.Duration(len(req.Prompt.String())*37%400) * time.Millisecond) }
	if req.Tools == nil {
		pause()
		return agent.Result{Text: "<replacement>\n" + set(targetPattern.FindStringSubmatch(req.Prompt.String())[1]) + "\n</replacement>"}, nil
	}
	var failed error
	call := func(name string, arguments map[string]string) string {
		data, _ := json.Marshal(arguments)
		tool := req.Tools[slices.IndexFunc(req.Tools, func(t agent.Tool) bool { return t.Name == name })]
		out, err := tool.Call(ctx, func(string, string) agent.Effect { return agent.Allow }, data)
		if pause(); err != nil {
			failed = err
		}
		return out.String()
	}
	for step := range strings.FieldsSeq(order[2]) {
		path, name, _ := strings.Cut(step, "/")
		if strings.HasSuffix(name, ".go") {
			call("rename", map[string]string{"path": path, "newPath": name})
			continue
		}
		code := regexp.MustCompile(`(?m)^ *\d+[:|\t] ?`).ReplaceAllString(call("read", map[string]string{"path": path}), "")
		old := regexp.MustCompile(`(?s)func ` + name + `\(\) \{\n.*?\n\}`).FindString(code)
		call("edit", map[string]string{"path": path, "oldString": old, "newString": set(old)})
	}
	return agent.Result{Text: "Done."}, failed
}

// A mover rearranges the functions, and knows what each must hold.
type mover struct {
	*editor.Editor
	*rand.Rand
	t      *testing.T
	values map[string]int
	keys   int
}

func (u *mover) files() (names []string) {
	synctest.Wait()
	entries, err := os.ReadDir(u.Abs(""))
	require.NoError(u.t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// pick returns a function of a file: its text and its name.
func (u *mover) pick(b *editor.Buffer) (code, name string) {
	all := twinPattern.FindAllStringSubmatch(b.Text(), -1)
	found := all[u.IntN(len(all))]
	return found[0], found[1]
}

// fidget moves a function, duplicates one under a new name, or types a comment.
func (u *mover) fidget() {
	files := u.files()
	b := u.Open(files[u.IntN(len(files))])
	code, name := u.pick(b)
	other, _ := u.pick(b)
	at := strings.Index(b.Text(), other)
	switch u.keys++; u.IntN(4) {
	case 0:
		if other != code {
			b.Replace(code, "")
			b.TypeBefore(other, code)
		}
	case 1:
		copied := fmt.Sprint("Copy", u.keys)
		b.TypeBefore(other, code)
		b.Type(func(string) (int, int, string) { return at + len("func "), at + len("func "+name), copied })
		value := 0
		_, _ = fmt.Sscanf(valuePattern.FindString(code), "step(%d)", &value)
		u.values[copied] = value
	case 2:
		b.TypeBefore(other, fmt.Sprint("// line", u.keys, ";\n\n"))
		u.values[fmt.Sprint("// line", u.keys, ";\n")] = 0
	default:
		b.Save()
	}
}

// judge compares every function with what it must hold, and looks for every comment.
func (u *mover) judge() {
	all, want := "", []string{}
	for _, name := range u.files() {
		all += u.Open(name).Text()
	}
	for name, value := range u.values {
		if strings.HasPrefix(name, "//") {
			want = append(want, name)
		} else {
			want = append(want, twin(name, value))
		}
	}
	require.ElementsMatch(u.t, want, append(twinPattern.FindAllString(all, -1), keyPattern.FindAllString(all, -1)...))
}

// round runs a quick task and an agent's at once, on different functions, and returns how they ended.
func (u *mover) round(number int) []editor.Task {
	files := u.files()
	u.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
	var names [3]string
	for i := range names {
		_, names[i] = u.pick(u.Open(files[i]))
	}
	order, renamed := fmt.Sprintf("order %d: %s/%s %s/%s", number, files[1], names[1], files[2], names[2]), ""
	if u.IntN(3) == 0 {
		renamed = fmt.Sprint("f", number, ".go")
		order += " " + files[2] + "/" + renamed
	}
	before := len(u.State().Tasks)
	u.Open(files[0]).At(names[0]+"()").Run("edit", fmt.Sprintf("order %d: %s/%s;", number, files[0], names[0]))
	synctest.Wait()
	u.Open(files[1]).At(names[1]+"()").Run("agent", order+";")
	for range u.IntN(8) {
		time.Sleep(time.Duration(u.IntN(200)) * time.Millisecond) // on the fake clock
		u.fidget()
	}
	time.Sleep(time.Minute)
	tasks := u.State().Tasks[before:]
	require.Len(u.t, tasks, 2)
	for i, changed := range [][]string{names[:1], names[1:]} {
		for _, name := range changed {
			if strings.HasPrefix(tasks[i].End, "Changed") {
				u.values[name] = number
			}
		}
	}
	if _, err := os.Stat(u.Abs(renamed)); renamed != "" {
		require.Equal(u.t, strings.HasPrefix(tasks[1].End, "Changed"), err == nil, tasks[1].End)
	}
	u.judge()
	return tasks
}

func TestEachEditLandsInItsOwnFunction(t *testing.T) {
	const rounds = 10
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	outcomes := map[string]int{}
	for seed := range length(240, 10_000) / rounds / 2 {
		profile := editor.Profiles()[seed%4]
		t.Run(fmt.Sprint(profile, "-", seed), func(t *testing.T) {
			emptyPools()
			defer emptyPools()
			synctest.Test(t, func(t *testing.T) {
				u := &mover{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), t: t, values: map[string]int{}}
				options := editor.Options{Profile: profile, Debounce: time.Duration(u.IntN(3)) * 75 * time.Millisecond}
				if profile == editor.Eglot { // it keeps a renamed file's buffer, and with it the keys that it had not reported
					options.Debounce = 0
				}
				file := func(prefix string) string {
					code := "package p\n\n"
					for i := range 3 {
						code, u.values[fmt.Sprint(prefix, i)] = code+twin(fmt.Sprint(prefix, i), 0), 0
					}
					return code
				}
				u.Editor, _ = serve(t, options, &follower{}, "a.go", file("A"))
				for _, name := range []string{"B", "C"} {
					require.NoError(t, os.WriteFile(filepath.Join(u.Abs(""), name+".go"), []byte(file(name)), 0o600))
				}
				for number := range rounds {
					for _, task := range u.round(number + 1) {
						outcomes[strings.Fields(task.End)[0]]++
					}
				}
				require.Empty(t, u.State().Faults)
				require.NoError(t, u.Quit())
			})
		})
	}
	t.Logf("tasks by outcome: %v", outcomes)
	require.Subset(t, []string{"Changed", "Proposes"}, slices.Collect(maps.Keys(outcomes)))
	require.Greater(t, outcomes["Changed"], 9*outcomes["Proposes"])
}
