if vim.g.loaded_opencode_lsp then
  return
end
vim.g.loaded_opencode_lsp = true

if vim.fn.has('nvim-0.11') == 0 then
  vim.notify('opencode-lsp needs Neovim 0.11 or later.', vim.log.levels.ERROR)
  return
end

local name = 'opencode-lsp'

---Loads a module only when the server first sends it something.
---@param module string
---@param fn string
---@return lsp.Handler
local function handler(module, fn)
  return function(_, params, ctx)
    local client = vim.lsp.get_client_by_id(ctx.client_id)
    return client and require('opencode-lsp.' .. module)[fn](params, client) or vim.NIL
  end
end

vim.lsp.config(name, {
  capabilities = {
    experimental = { opencodeLsp = { 'ask', 'page', 'diff', 'status', 'marks', 'changes', 'follow', 'servers' } },
    textDocument = { inlineCompletion = { dynamicRegistration = false } },
    workspace = { codeLens = { refreshSupport = true } },
  },
  on_exit = vim.schedule_wrap(function(_, _, id)
    require('opencode-lsp.status').exited(id)
  end),
  handlers = {
    ['opencode-lsp/ask'] = handler('ask', 'ask'),
    ['opencode-lsp/page'] = handler('side', 'page'),
    ['opencode-lsp/diff'] = handler('diff', 'show'),
    ['opencode-lsp/status'] = handler('status', 'update'),
    ['opencode-lsp/marks'] = handler('marks', 'update'),
    ['opencode-lsp/changes'] = handler('changes', 'update'),
    ['opencode-lsp/follow'] = handler('follow', 'set'),
    ['opencode-lsp/servers'] = handler('servers', 'ask'),
    ['window/showDocument'] = handler('side', 'document'),
    ['window/showMessage'] = handler('ask', 'tell'),
    ['workspace/applyEdit'] = handler('edit', 'apply'),
    ['workspace/codeLens/refresh'] = handler('lenses', 'refresh_all'),
  },
})
vim.lsp.enable(name)

local group = vim.api.nvim_create_augroup(name, {})

vim.api.nvim_create_autocmd('LspAttach', {
  group = group,
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if client and client.name == name then
      require('opencode-lsp.diagnostics').attach(client)
      require('opencode-lsp.lenses').attach(client, event.buf)
    end
  end,
})

vim.api.nvim_create_autocmd('LspDetach', {
  group = group,
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if client and client.name == name then
      require('opencode-lsp.resync').watch(event.buf)
    end
  end,
})

-- vim.lsp.enable() waits for a filetype, and some files never get one.
vim.api.nvim_create_autocmd({ 'BufReadPost', 'BufNewFile' }, {
  group = group,
  callback = vim.schedule_wrap(function(event)
    if vim.api.nvim_buf_is_loaded(event.buf) and vim.bo[event.buf].filetype == '' then
      vim.api.nvim_exec_autocmds('FileType', { group = 'nvim.lsp.enable', buffer = event.buf, modeline = false })
    end
  end),
})

vim.api.nvim_create_user_command('OpenCode', function(opts)
  local command, instruction = opts.args:match('^(%S*)%s*(.*)$')
  require('opencode-lsp').run(command ~= '' and command or 'more', {
    instruction = instruction ~= '' and instruction or nil,
    lines = opts.range > 0 and { opts.line1, opts.line2 } or nil,
    argument = opts.bang and {} or nil,
  })
end, {
  desc = 'Run an OpenCode command on the range, or at the cursor',
  nargs = '*',
  range = true,
  bang = true,
  complete = function(lead, line, column)
    local first_word = line:sub(1, column):match('Op%a*!?%s+%S*$')
    return first_word and require('opencode-lsp').commands(lead) or {}
  end,
})

for _, command in ipairs({
  'explain', 'refactor', 'fix', 'document', 'edit', 'tests', 'agent', 'review', 'commit', 'more',
  'cancel', 'continue', 'keep', 'revert', 'redo', 'diff', 'changes', 'next', 'previous', 'comment', 'sendComments',
  'answer', 'chat', 'addToChat', 'nextEdit', 'send', 'dictate',
}) do
  local keys = (':OpenCode %s<CR>'):format(command)
  vim.keymap.set({ 'n', 'x' }, ('<Plug>(opencode-%s)'):format(command), keys, { silent = true, desc = 'OpenCode: ' .. command })
end

vim.keymap.set('i', '<Plug>(opencode-suggest)', "<Cmd>lua require('opencode-lsp.suggest').request(true)<CR>", { desc = 'OpenCode: suggest' })
vim.keymap.set('i', '<Plug>(opencode-accept)', "<Cmd>lua require('opencode-lsp.suggest').accept()<CR>", { desc = 'OpenCode: take the suggestion' })
