package safe

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/stretchr/testify/require"
)

func TestAPanicEndsOnlyItsOwnCode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		Go(func() { panic("secret") })
		AfterFunc(0, func() { panic("secret") })
		var group Group
		group.Go(func() error { panic("secret") })
		require.ErrorIs(t, group.Wait(), ErrPanic)
		synctest.Wait()
	})
}

func TestEveryGoroutineOfTheProductStartsHere(t *testing.T) {
	unguarded := []string{"sync.WaitGroup", "errgroup.Group", "errgroup.WithContext", "time.AfterFunc", "context.AfterFunc"}
	names, err := doublestar.Glob(os.DirFS("../.."), "{actions,agent,cmd,codelens,internal,lsp,clients/helix}/**/*.go")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	files := token.NewFileSet()
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, "internal/safe/") || strings.HasPrefix(name, "internal/testenv/") {
			continue
		}
		file, err := parser.ParseFile(files, "../../"+name, nil, 0)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			_, starts := node.(*ast.GoStmt)
			if selector, ok := node.(*ast.SelectorExpr); starts || ok && slices.Contains(unguarded, types.ExprString(selector)) {
				t.Errorf("%s: use package safe", files.Position(node.Pos()))
			}
		}
	}
}
