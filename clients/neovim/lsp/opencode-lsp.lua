-- This file works alone too: copy it to lsp/ in your config, and call vim.lsp.enable('opencode-lsp').

---@type vim.lsp.Config
return {
  cmd = { 'opencode-lsp' },
  root_markers = { '.git' },
  -- A conversation's file is outside the project, and must reach the server that writes it.
  reuse_client = function(client, config)
    return client.name == config.name and not client:is_stopped()
  end,
  handlers = {
    -- Neovim's own handler asks you to press ENTER after a long message. The plugin has a handler of its own.
    ['window/showMessage'] = function(_, params)
      local before = vim.o.messagesopt
      vim.o.messagesopt = 'wait:0,history:500'
      vim.notify(params.message)
      vim.cmd.redraw()
      vim.o.messagesopt = before
      vim.lsp.util.open_floating_preview(vim.split(params.message, '\n'), '', { border = 'rounded', max_width = 70 })
    end,
  },
  capabilities = {
    -- Neovim warns when a buffer's servers differ in this, and most have only UTF-16.
    general = { positionEncodings = { 'utf-16' } },
    -- So that the server offers an outline for conversations alone, and gO in code stays the real server's.
    textDocument = { documentSymbol = { dynamicRegistration = true } },
  },
}
