//go:build accuracy

package codelens

import (
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"opencode-lsp/internal/text"
)

// TestAccuracyBreaks gives Breaks the latest commits of the repositories in
// REPOS (this one by default), and then the same files with a breakage each.
func TestAccuracyBreaks(t *testing.T) {
	type score struct {
		changes, alarms int
		seeded, caught  [len(breakages)]int
	}
	scores, random := map[string]*score{}, rand.New(rand.NewPCG(1, 2))
	repos := filepath.SplitList(os.Getenv("REPOS"))
	if len(repos) == 0 {
		repos = []string{".."}
	}
	for _, repo := range repos {
		blob := func(id string) string {
			out, _ := exec.Command("git", "-C", repo, "cat-file", "blob", id).Output() // a new file has none
			return string(out)
		}
		log := strings.Split(output(t, "", "git", "-C", repo, "log", "-2000", "--raw", "--no-abbrev", "--no-renames", "--diff-filter=AM", "--format="), "\n")
		random.Shuffle(len(log), func(i, j int) { log[i], log[j] = log[j], log[i] })
		for _, line := range log[:min(len(log), 400)] {
			about, path, ok := strings.Cut(line, "\t")
			if !ok {
				continue
			}
			ids, l := strings.Fields(about), Detect(path, "")
			before, after := blob(ids[2]), blob(ids[3])
			if scores[l.ID] == nil {
				scores[l.ID] = &score{}
			}
			s := scores[l.ID]
			s.changes++
			if err := l.Breaks(before, after); err != nil {
				s.alarms++
				t.Logf("%s %s %s: %v", repo, path, ids[3][:10], err)
			}
			for i, breakage := range breakages {
				if s.seeded[i] == 100 {
					continue
				}
				if broken := breakage(strings.SplitAfter(text.Plain(after), "\n"), random); broken != nil {
					if s.seeded[i]++; l.Breaks(after, strings.Join(broken, "")) != nil {
						s.caught[i]++
					}
				}
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(scores)) {
		s := scores[id]
		t.Logf("%-16s %4d changes, %d alarms; caught %v of %v (closer, cut, prose)", id, s.changes, s.alarms, s.caught, s.seeded)
	}
}

// Each breakage returns nil if the lines have no place for it.
var breakages = [...]func(lines []string, random *rand.Rand) []string{
	func(lines []string, random *rand.Rand) []string {
		for _, i := range random.Perm(len(lines)) {
			if hasWord("} }; }, ) ] end fi", strings.TrimSpace(lines[i])) {
				return slices.Delete(lines, i, i+1)
			}
		}
		return nil
	},
	func(lines []string, random *rand.Rand) []string {
		for _, i := range random.Perm(len(lines)) {
			if anyWord("{ ( [ : do then", strings.TrimSpace(lines[i]), strings.HasSuffix) {
				return lines[:i+1]
			}
		}
		return nil
	},
	func(lines []string, random *rand.Rand) []string {
		return slices.Insert(lines, random.IntN(len(lines)), "Here is the updated code.\n")
	},
}
