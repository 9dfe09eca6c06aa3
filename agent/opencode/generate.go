package opencode

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"opencode-lsp/agent"
)

// Generate implements agent.Generator.
func (c *Client) Generate(ctx context.Context, g agent.Generation) (string, error) {
	return inWorkspace(ctx, c, g.Dir, func(ctx context.Context, conn *connection, project *catalog) (string, error) {
		v, able := conn.protocol.(v2)
		if !able {
			return "", fail(agent.ErrNoGenerator, "Suggestions need OpenCode 2, as %s cannot answer without keeping a session; upgrade it, or turn suggestions off.", conn.info.Version)
		}
		// A project's configuration must neither pick the model nor set its price.
		own, err := conn.catalog(ctx, c.userDir())
		if err != nil {
			return "", err
		}
		spec, err := own.withTerminalModel(c.stateDir()).resolve(agent.Request{Model: g.Model, Variant: g.Variant})
		if err != nil {
			return "", err
		}
		if provider := spec.modelRef().ProviderID; project.forbids("provider.use", provider) {
			return "", forbidden(provider)
		}
		if err := context.Cause(ctx); err != nil {
			return "", err
		}
		if err := g.Sending(own.prices[spec.model]); err != nil {
			return "", err
		}
		return v.generate(ctx, conn.info.Version, spec.modelRef(), g.Prompt)
	})
}

// userDir returns the folder in which OpenCode makes a call that has no workspace: that of the user's configuration.
func (c *Client) userDir() string {
	home, _ := c.home()
	dir := cmp.Or(c.getenv("OPENCODE_CONFIG_DIR"), filepath.Join(cmp.Or(c.getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "opencode"))
	if _, err := os.Stat(dir); err != nil {
		return home
	}
	return dir
}

func (v v2) generate(ctx context.Context, version string, model modelRef, prompt string) (string, error) {
	path := "/api/experimental/generate"
	if !strings.HasPrefix(version, "2.0.") && !strings.HasPrefix(version, "2.1.") {
		path += "/text"
	}
	var reply data[struct{ Text string }]
	err := v.await(ctx, http.MethodPost, path, object{"prompt": prompt, "model": model}, &reply)
	if refused, ok := errors.AsType[refusedError](err); ok {
		// 2.1 calls a provider's failure a service's, and gives no status.
		if strings.HasPrefix(refused.tag, "Provider") || strings.Contains(refused.tag, "Model") || refused.tag == "ServiceUnavailableError" {
			err = modelError{Type: "provider.other", Status: refused.status, Message: refused.reason}.err()
		}
	}
	return reply.Data.Text, err
}
