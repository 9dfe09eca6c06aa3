package project_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"opencode-lsp/internal/project"
)

func TestCodeThatHandlesCredentialsIsNoSecret(t *testing.T) {
	for name, content := range map[string]string{
		"gen/api.pb.go": "Token: token,\npassword := r.Password\n", "gen/client.ts": "const apiKey = process.env.KEY; token = `${a}`;", "gen/kinds.py": `TOKEN = "{x}"`,
		"gen/token/kind.go": "package token\n", "doc/a.html": `<a accesskey="n">`, "gen/credentials_provider.ts": "export class A {}\n",
	} {
		assert.False(t, project.LooksSecret(name, content), name)
		assert.False(t, project.StoresCredentials(name, content), name)
	}
}
