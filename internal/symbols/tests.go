package symbols

import (
	"context"
	"path"
	"slices"
	"strings"

	"opencode-lsp/codelens"
)

// Tests returns the test file of a query's file or, if it has none of its own, the nearest in its language.
func (x *Index) Tests(ctx context.Context, asked Query) (tests Excerpt, own bool) {
	const searched = 20 // files
	q := x.start(ctx, asked)
	subject := func(name string) string {
		name = strings.TrimPrefix(strings.TrimPrefix(stem(path.Base(name)), "test_"), "tests_")
		for _, suffix := range []string{"_test", "_tests", "_spec", "_unittest", ".test", ".spec", "-test", "-spec", "Test", "Tests"} {
			name = strings.TrimSuffix(name, suffix)
		}
		return name
	}
	// A test's folders mirror those of its subject, apart from such as "src" and "tests".
	folders := strings.Split(path.Dir(q.own.name), "/")
	isOwn := func(name string) bool {
		return subject(name) == subject(q.own.name) && (path.Dir(name) == path.Dir(q.own.name) || q.own.language.ID != "go")
	}
	scores := map[string]int{}
	x.mu.Lock()
	for folder, names := range x.folders {
		for _, name := range names {
			if name == q.own.name || !codelens.IsTestFile(name) || strings.Contains(name, "conftest") || strings.Contains(name, "__init__") {
				continue
			}
			for part := range strings.SplitSeq(folder, "/") {
				scores[name] += map[bool]int{true: 2, false: -1}[slices.Contains(folders, part)]
			}
			if isOwn(name) {
				scores[name] += 1000
			}
		}
	}
	x.mu.Unlock()
	var names []string
	for name := range scores {
		if path.Ext(name) == path.Ext(q.own.name) || family(q.own.language) == "script" && family(codelens.Detect(name, "")) == "script" {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return (scores[b]-scores[a])*2 + strings.Compare(a, b) })
	for _, name := range names[:min(len(names), searched)] {
		if f := x.current(name); f != nil && q.text(f) != "" {
			return Excerpt{name, q.text(f)}, isOwn(name)
		}
	}
	return tests, false
}
