package helix

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A userFile is one as people write it, with text that the merged file must hold.
type userFile struct {
	name, before string
	want         []string
}

const goDefaults = `language-servers = ["gopls", "golangci-lint-lsp", "opencode-lsp"]`

var languageFiles = []userFile{
	{"none", "", []string{"[language-server.opencode-lsp]\ncommand = \"opencode-lsp\"\n", "[[language]]\nname = \"go\"\n" + goDefaults}},
	{"no final newline", "# Mine", []string{"# Mine\n\n[language-server.opencode-lsp]"}},
	{
		"own servers", "[[language]]\nname = 'go' # Go\nlanguage-servers = [ 'gopls' ] # not ] the linter\n",
		[]string{`language-servers = [ 'gopls', "opencode-lsp" ] # not ] the linter`},
	},
	{"no servers", "[[language]]\nname = \"go\"\nlanguage-servers = []\n", []string{"name = \"go\"\nlanguage-servers = [\"opencode-lsp\"]"}},
	{
		"default servers", "[[language]]\n  name = \"go\"\n  auto-format = true # yes\n\n[language.formatter]\ncommand = \"goimports\"\n",
		[]string{"auto-format = true # yes\n  " + goDefaults + "\n\n[language.formatter]"},
	},
	{
		"a line each", "[[language]]\nname = \"go\"\nlanguage-servers = [\n  \"gopls\", # a\n  { name = \"efm\", only-features = [\"format\"] } # b, ]\n  # \"old\",\n]\n",
		[]string{"] }, # b, ]\n  # \"old\",\n  \"opencode-lsp\",\n]"},
	},
	{"trailing comma", "[[language]]\nname = \"go\"\nlanguage-servers = [\n\t\"gopls\",\n]\n", []string{"\t\"gopls\",\n\t\"opencode-lsp\",\n]"}},
	{"an uncommon language", "[[language]]\nname = \"odin\"\nlanguage-servers = [\"ols\"]\n", []string{`["ols", "opencode-lsp"]`}},
	{
		"twice", "[[language]]\nname = \"go\"\nlanguage-servers = [\"gopls\"]\n[[language]]\nname = \"go\"\nauto-format = false\n",
		[]string{"[\"gopls\", \"opencode-lsp\"]\n[[language]]\nname = \"go\"\nauto-format = false\n\n"},
	},
	{
		"generated", "[[language]]\nname = \"go\"\n\n[[language.language-servers]]\nname = \"gopls\"\n\n[[language]]\nname = \"c\"\n",
		[]string{"name = \"gopls\"\n\n[[language.language-servers]]\nname = \"opencode-lsp\"\n\n[[language]]\nname = \"c\"\nlanguage-servers"},
	},
	{
		"all inline", "language-server = { efm = { command = \"efm\" } }\nlanguage = [\n  { name = \"go\", auto-format = true },\n]\n",
		[]string{`}, opencode-lsp.command = "opencode-lsp" }`, "auto-format = true, " + goDefaults + " },\n  { name = \"bash\""},
	},
	{"one table of servers", "[language-server]\nefm = { command = \"efm\" }\nruff.command = \"ruff\"\n", []string{"\n[language-server.opencode-lsp]\n"}},
	{
		"half set up", "[language-server.opencode-lsp]\ncommand = \"/opt/lsp\"\n[[language]]\nname = \"go\"\nlanguage-servers = [\"gopls\", { name = \"opencode-lsp\" }]\n",
		[]string{"command = \"/opt/lsp\"\n[[language]]", "{ name = \"opencode-lsp\" }]\n"},
	},
	{
		"TOML in a string", "[language-server.efm]\ncommand = \"efm\"\nconfig.note = '''\n[[language]]\nname = \"go\"\n'''\n",
		[]string{"name = \"go\"\n'''\n", goDefaults},
	},
	{"own wrapping", "[[language]]\nname = \"markdown\"\nsoft-wrap = { enable = false }\n", []string{"false }\nlanguage-servers = [\"marksman\", \"markdown-oxide\", \"opencode-lsp\"]\n\n"}},
	{"a byte order mark", "\uFEFF# Mine\n", []string{"\uFEFF# Mine\n\n"}},
	{"CRLF", "[[language]]\r\nname = \"go\"\r\n", []string{"name = \"go\"\r\n" + goDefaults + "\r\n\r\n"}},
}

const explainKey = `e = "@\u00a0Explain"`

var configFiles = []userFile{
	{"none", "", []string{"[editor.lsp]\ndisplay-progress-messages = true\n", "[keys.normal.space.o]\n" + explainKey, "[keys.select.space.o]\n" + explainKey}},
	{"headers", "[editor.lsp] # LSP\n\n[keys.normal.space]\nw = \":w\"\n", []string{"# LSP\ndisplay-progress-messages = true\n", "[keys.normal.space.o]"}},
	{"dotted", "[editor]\nlsp.snippets = false\n[keys.normal]\nspace.w = \":w\"\n", []string{"false\nlsp.display-progress-messages = true\n", "[keys.normal.space.o]"}},
	{"dotted from the top", "editor.lsp.snippets = false\n", []string{"false\neditor.lsp.display-progress-messages = true\n"}},
	{"inline", "[editor]\nlsp = {}\n[keys.normal]\nspace = { w = \":w\" }\n", []string{"{display-progress-messages = true}", `":w", o.` + explainKey}},
}

func install(t *testing.T, dir string) string {
	t.Helper()
	report, err := Install(dir, server)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(report, "\n")
}

func put(t *testing.T, dir, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		all[entry.Name()] = string(data)
	}
	return all
}

func TestMergeOnlyAddsAndOnlyOnce(t *testing.T) {
	for name, files := range map[string][]userFile{"languages.toml": languageFiles, "config.toml": configFiles} {
		for _, f := range files {
			t.Run(name+"/"+f.name, func(t *testing.T) {
				dir := t.TempDir()
				put(t, dir, name, f.before)
				install(t, dir)
				once := contents(t, dir)
				for _, want := range f.want {
					if !strings.Contains(once[name], want) {
						t.Errorf("no %q in\n%s", want, once[name])
					}
				}
				rest := once[name]
				for _, r := range f.before {
					var kept bool
					if _, rest, kept = strings.Cut(rest, string(r)); !kept {
						t.Fatalf("some of the user's text is gone from\n%s", once[name])
					}
				}
				if once[name+".bak"] != f.before {
					t.Errorf("the backup is %q", once[name+".bak"])
				}
				if report := install(t, dir); strings.Count(report, "already set up") != 2 {
					t.Errorf("the second run said %q", report)
				}
				if diff := cmp.Diff(once, contents(t, dir)); diff != "" {
					t.Errorf("the second run changed:\n%s", diff)
				}
			})
		}
	}
}

func TestWritingGivesWhatPrintingDoes(t *testing.T) {
	const command = `C:\my "tools"\opencode-lsp.exe`
	dir := filepath.Join(t.TempDir(), "new")
	if _, err := Install(dir, command); err != nil {
		t.Fatal(err)
	}
	for name, printed := range map[string]string{"languages.toml": Languages(command), "config.toml": Config()} {
		want, err := parse(printed)
		if err != nil {
			t.Fatal(err)
		}
		got, err := parse(contents(t, dir)[name])
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want.values, got.values); diff != "" {
			t.Error(diff)
		}
		if name == "languages.toml" && got.get("language-server", server, "command") != command {
			t.Errorf("the command is not %s", command)
		}
	}
}

func TestTheUsersChoicesStand(t *testing.T) {
	const own = "[editor.lsp]\ndisplay-progress-messages = false\n[keys.insert]\n'A-\\' = \"no_op\"\n[keys.normal.space]\no = \":open\"\n[keys.select]\nspace = \"no_op\""
	dir := t.TempDir()
	put(t, dir, "config.toml", own)
	report := install(t, dir)
	if contents(t, dir)["config.toml"] != own || strings.Count(report, "is taken") != 3 || !strings.Contains(report, "stays off") {
		t.Errorf("said %q, and left\n%s", report, contents(t, dir)["config.toml"])
	}
}

func TestABackupIsNeverReplaced(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, "config.toml", "# new\n")
	put(t, dir, "config.toml.bak", "# old\n")
	install(t, dir)
	if all := contents(t, dir); all["config.toml.bak"] != "# old\n" || all["config.toml.bak2"] != "# new\n" {
		t.Errorf("got %q", all)
	}
}

func TestABrokenFileStopsEverything(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, "config.toml", "theme = \"x\"\n[editor\n")
	_, err := Install(dir, server)
	if err == nil || slices.ContainsFunc([]string{"config.toml", "line 2"}, func(s string) bool { return !strings.Contains(err.Error(), s) }) {
		t.Errorf("got %v", err)
	}
	if all := contents(t, dir); len(all) != 1 {
		t.Errorf("wrote %q", all)
	}
}
