// Package debugtest has the real debuggers that tests use, and a small project with a wrong value for each.
package debugtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"opencode-lsp/internal/project/projecttest"
)

// Path returns a value for PATH with Delve and debugpy on it.
func Path(t *testing.T) string {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	dir, _ := filepath.EvalSymlinks(filepath.Join(filepath.Dir(source), "..", "..", "..", ".tools", "debuggers"))
	for _, name := range []string{"dlv", "debugpy-adapter"} {
		require.FileExists(t, filepath.Join(dir, name), "run `make .tools/debuggers/%s`", name)
	}
	require.NoError(t, warm())
	return dir + string(os.PathListSeparator) + os.Getenv("PATH")
}

// warm builds the standard library as Delve does. What a sandbox builds is lost with it.
var warm = sync.OnceValue(func() error {
	return exec.Command("go", "build", "-gcflags", "all=-N -l", "testing", "testing/internal/testdeps", "os/exec").Run()
})

// Running returns the command lines of the processes that hold a word.
func Running(word string) (lines []string) {
	out, _ := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
	for line := range strings.Lines(string(out)) {
		if strings.Contains(line, word) {
			lines = append(lines, line)
		}
	}
	return lines
}

// A Project sums prices with a discount of 10%, and has a test of that.
type Project struct {
	Language, File string
	Files          projecttest.Files
	Test           map[string]any // the arguments of the debug tool that run the test
	Main           string         // a program that prints and spins for ever
	Return         string         // the place at which the sum is returned
}

// The discount's line in either project.
const (
	Right = "percent = 10"
	Wrong = "percent = 100"
)

// The projects.
var (
	Go = Project{
		Language: "go", File: "cart/cart.go", Main: "spin", Return: "cart/cart.go:11", Test: map[string]any{"program": "cart", "test": "TestTotal"},
		Files: projecttest.Files{
			"go.mod": "module shop\n\ngo 1.22\n",
			"cart/cart.go": "package cart\n\nconst percent = 10\n\nfunc Total(prices []int) int {\n\tsum := 0\n\tfor _, price := range prices {\n\t\tsum += price\n\t}\n" +
				"\tdiscount := sum * percent / 100\n\treturn sum - discount\n}\n",
			"cart/cart_test.go": "package cart\n\nimport \"testing\"\n\nfunc TestTotal(t *testing.T) {\n\tif got := Total([]int{120, 80}); got != 180 {\n\t\tt.Fatalf(\"got %d\", got)\n\t}\n}\n",
			"spin/main.go": "package main\n\nimport (\n\t\"fmt\"\n\t\"os\"\n\t\"strings\"\n)\n\nfunc main() {\n\thuge := strings.Split(strings.Repeat(strings.Repeat(\"x\", 70000)+\" \", 200), \" \")\n" +
				"\tos.WriteFile(\"litter.txt\", nil, 0o644)\n\tfor n := 0; ; n++ {\n\t\tif n < 20000 {\n\t\t\tfmt.Println(\"line\", n, len(huge))\n\t\t}\n\t}\n}\n",
		},
	}
	Python = Project{
		Language: "python", File: "cart.py", Main: "spin.py", Return: "cart.py:9", Test: map[string]any{"program": "unittest", "args": []string{"test_cart"}},
		Files: projecttest.Files{
			"cart.py":      "percent = 10\n\n\ndef total(prices):\n    sum = 0\n    for price in prices:\n        sum += price\n    discount = sum * percent // 100\n    return sum - discount\n",
			"test_cart.py": "import unittest\n\nfrom cart import total\n\n\nclass Cart(unittest.TestCase):\n    def test_total(self):\n        got = total([120, 80])\n        self.assertTrue(got == 180, f\"got {got}\")\n",
			"spin.py":      "huge = [\"x\" * 70000] * 200\nopen(\"litter.txt\", \"w\").close()\nn = 0\nwhile True:\n    n += 1\n    if n < 20000:\n        print(\"line\", n, len(huge))\n",
		},
	}
	All = []Project{Go, Python}
)
