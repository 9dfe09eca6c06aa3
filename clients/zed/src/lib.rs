//! Tells Zed how to start opencode-lsp. Zed itself applies the user's `lsp.opencode-lsp` settings.

use zed_extension_api::{self as zed, Command, LanguageServerId, Result, Worktree};

struct OpenCodeLsp;

impl zed::Extension for OpenCodeLsp {
    fn new() -> Self {
        Self
    }

    fn language_server_command(
        &mut self,
        _: &LanguageServerId,
        worktree: &Worktree,
    ) -> Result<Command> {
        let program: String = worktree.which("opencode-lsp").ok_or(
            "opencode-lsp is not on your PATH. Install it, or set lsp.opencode-lsp.binary.path in Zed's settings.",
        )?;
        Ok(Command::new(program).envs(worktree.shell_env()))
    }
}

zed::register_extension!(OpenCodeLsp);
