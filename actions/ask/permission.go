package ask

import (
	"context"
	"slices"

	"opencode-lsp/actions/document"
	"opencode-lsp/actions/editor"
	"opencode-lsp/agent/policy"
	"opencode-lsp/internal/store"
	"opencode-lsp/internal/xslices"
)

// Gate returns the keeper of the user's rules in a target's workspace. It asks at the target, or through ask if that is not nil.
func (b *Broker) Gate(at document.Target, mode string, ask func(context.Context, editor.Question) []string) *policy.Gate {
	if ask == nil {
		ask = func(ctx context.Context, q editor.Question) []string {
			return b.Ask(ctx, Question{Question: q, At: at})
		}
	}
	return &policy.Gate{Root: at.Root, Target: at.Path, Mode: mode, Sandboxed: b.Sandboxed, Grants: policy.OpenGrants(b.grants, at.Root), Ask: func(ctx context.Context, p policy.Prompt) policy.Reply {
		options := []string{policy.Reject: "Reject", policy.Once: "Allow once", policy.Always: "Always allow"}
		if !p.Always {
			options = options[:policy.Always]
		} else if p.Wider != "" {
			options = append(options, p.Wider)
		}
		answer := ask(ctx, editor.Question{Message: p.Message, Command: p.Command, Options: options, Confirms: true, Unprompted: true})
		if len(answer) == 0 {
			return policy.Reject
		}
		return policy.Reply(max(0, slices.Index(options, answer[0])))
	}}
}

// Permissions lists what is always allowed in a workspace, and revokes what the user picks.
func (b *Broker) Permissions(ctx context.Context, at document.Target) error {
	grants := policy.OpenGrants(b.grants, at.Root)
	granted := grants.List()
	if len(granted) == 0 {
		b.editor.Tell(editor.Info, "Nothing is always allowed in this workspace.")
		return nil
	}
	options := append([]string{"Keep them all"}, xslices.Map(granted, func(grant string) string { return "Revoke: " + grant })...)
	i := b.Pick(ctx, at, "These are always allowed in this workspace.", options)
	if i < 1 {
		return nil
	}
	if err := grants.Revoke(granted[i-1]); err != nil {
		return store.Unwritable(err)
	}
	b.editor.Tell(editor.Ack, "Revoked: "+granted[i-1])
	return nil
}
