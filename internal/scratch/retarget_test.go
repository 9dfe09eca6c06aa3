//go:build unix

package scratch

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"opencode-lsp/internal/project/projecttest"
	"opencode-lsp/internal/sandbox"
	"opencode-lsp/internal/sandbox/sandboxtest"
)

func TestOnlyPathsIntoTheProjectAreRetargeted(t *testing.T) {
	sandboxtest.Use(t, sandbox.None)
	root := projecttest.New(t, files{"sub/a": "1", "../door": "-> my app/sub", "../my apple/a": "1"})
	t.Setenv("HOME", filepath.Dir(root))
	t.Setenv("INSIDE", root+"/sub")
	c := synced(t, newPool(t), root)
	fill := strings.NewReplacer("ABOVE", filepath.Dir(root), "COPY", c.dir, "SLOT", filepath.Dir(c.dir), "UP", strings.Repeat("/..", 20)[1:]).Replace
	for line, want := range map[string]string{
		`cat "ABOVE/my app/sub/a" ABOVE/my\ app`: `cat "COPY/sub/a" 'COPY'`,
		`cat ABOVE//./"my app/sub"/a`:            `cat 'COPY'"/sub"/a`,
		`cd "$HOME"/my\ app; cd ~/door/`:         `cd "COPY"; cd 'COPY/sub'/`,
		`cc -IABOVE/door ABOVE/my?app/a`:         `cc -I'COPY/sub' 'COPY'/a`,
		`cat "UPABOVE/my apple/../my app"`:       `cat "COPY"`,
		`PATH="/bin:ABOVE/my app/bin" x`:         `PATH="/bin:COPY/bin" x`,
		`open "file://ABOVE/my app/a"`:           `open "file://COPY/a"`,
		`sh -c 'cd ABOVE/my\ app'`:               `sh -c 'cd SLOT/my\ app'`,
	} {
		assert.Equal(t, fill(want), c.retarget(fill(line), c.dir))
	}
	for _, line := range []string{`cat "ABOVE/my apple/a" "xABOVE/my app" ~ ABOVE/* "../my app/sub"`, `echo $INSIDE $PWD $UNSET/door ./... s/a/b/`} {
		assert.Equal(t, fill(line), c.retarget(fill(line), c.dir))
	}
}
