-- This file works alone too: copy it to lsp/ in your config, and call vim.lsp.enable('opencode-lsp').

---@type vim.lsp.Config
return {
  cmd = { 'opencode-lsp' },
  root_markers = { '.git' },
  -- A conversation's file is outside the project, and must reach the server that writes it.
  reuse_client = function(client, config)
    return client.name == config.name and not client:is_stopped()
  end,
  capabilities = {
    -- Neovim warns when a buffer's servers differ in this, and most have only UTF-16.
    general = { positionEncodings = { 'utf-16' } },
    -- So that the server offers an outline for conversations alone, and gO in code stays the real server's.
    textDocument = { documentSymbol = { dynamicRegistration = true } },
  },
}
