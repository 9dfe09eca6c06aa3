// Package servertest has the real language servers that tests use, and a small project for each.
package servertest

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
)

// A Server is one that `make test` installs.
type Server struct {
	Name    string // as an outcome says it
	Project Project
	target  string // of make, under .tools/servers
	program string
}

// The servers.
var (
	Gopls    = Server{"gopls", Go, "gopls", "gopls"}
	Ty       = Server{"ty", Python, "ty", "ty"}
	Pyright  = Server{"pyright", Python, "node_modules", "node_modules/.bin/pyright-langserver"}
	TSC      = Server{"tsc", TypeScript, "node_modules", "node_modules/.bin/tsc"}
	TSServer = Server{"typescript-language-server", TypeScript, "tsserver/node_modules", "tsserver/node_modules/.bin/typescript-language-server"}

	All = []Server{Gopls, Ty, Pyright, TSC, TSServer}
)

// Path returns the server's program.
func (s Server) Path() (string, error) {
	_, source, _, _ := runtime.Caller(0)
	dir, _ := filepath.EvalSymlinks(filepath.Join(filepath.Dir(source), "..", "..", "..", ".tools", "servers"))
	path := filepath.Join(dir, s.program)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is not installed: run `make .tools/servers/%s`", s.Name, s.target)
	}
	return path, nil
}

// A Project has a function Total in its Main file, which nine more files call.
type Project struct {
	Language, Main string
	Function       string // its name
	Sum            string // an expression in it
	Header, Wider  string // a part of its header, and the same with another parameter
	// Secret is a file's name and text, and the line that brings its constant Token into Main.
	Secret [3]string

	files        map[string]string
	user, source string // the name and the text of a calling file, with a number in each
}

// Callers is the number of files that call the function.
const Callers = 9

// Caller returns the name of one, counted from 1.
func (p Project) Caller(n int) string { return fmt.Sprintf(p.user, n) }

// Files returns the project's texts by name.
func (p Project) Files() map[string]string {
	files := map[string]string{}
	for n := 1; n <= Callers; n++ {
		files[p.Caller(n)] = fmt.Sprintf(p.source, n)
	}
	maps.Copy(files, p.files)
	return files
}

// The projects. In each, the function is declared on line 4, and a character outside the BMP stands before each call.
var (
	Go = Project{
		Language: "go", Main: "shop.go", Function: "Total", Sum: "price + tax", Header: "tax int)", Wider: "tax, tip int)",
		Secret: [3]string{"secret.go", "package shop\n\n// Token is classified.\nconst Token = \"hunter2-hunter2\"\n\nvar classified = Total(1, 2)\n", ""},
		files: map[string]string{
			"go.mod":  "module shop\n\ngo 1.22\n",
			"shop.go": "package shop\n\n// Adds the tax.\nfunc Total(price, tax int) int {\n\treturn price + tax\n}\n",
		},
		user: "till%[1]d/till.go", source: "package till%[1]d\n\nimport \"shop\"\n\nfunc Pay() int { return len(\"🛒\") + shop.Total(%[1]d, 2) }\n",
	}
	Python = Project{
		Language: "python", Main: "shop.py", Function: "total", Sum: "price + tax", Header: "tax: int)", Wider: "tax: int, tip: int)",
		Secret: [3]string{"secret.py", "import shop\n\nToken = \"hunter2-hunter2\"\n\ndef classified() -> int:\n    return shop.total(1, 2)\n", "from secret import Token\n"},
		files: map[string]string{
			"pyproject.toml": "[project]\nname = \"shop\"\nversion = \"1\"\n",
			"shop.py":        "\"\"\"The shop.\"\"\"\n\n\ndef total(price: int, tax: int) -> int:\n    \"\"\"Adds the tax.\"\"\"\n    return price + tax\n",
		},
		user: "till%[1]d.py", source: "from shop import total\n\n\ndef pay() -> int:\n    return len(\"🛒\") + total(%[1]d, 2)\n",
	}
	TypeScript = Project{
		Language: "typescript", Main: "shop.ts", Function: "total", Sum: "price + tax", Header: "tax: number)", Wider: "tax: number, tip: number)",
		Secret: [3]string{"secret.ts", "import { total } from \"./shop\";\n\n/** It is classified. */\nexport const Token = \"hunter2-hunter2\";\nexport const classified = () => total(1, 2);\n", "import { Token } from \"./secret\";\n"},
		files: map[string]string{
			"tsconfig.json": "{\"compilerOptions\": {\"strict\": true, \"noEmit\": true, \"module\": \"preserve\"}}\n",
			"shop.ts":       "// The shop.\n\n/** Adds the tax. */\nexport function total(price: number, tax: number): number {\n  return price + tax;\n}\n",
		},
		user: "till%[1]d.ts", source: "import { total } from \"./shop\";\n\n// Pays.\nexport const pay = () =>\n  \"🛒\".length + total(%[1]d, 2);\n",
	}
)
