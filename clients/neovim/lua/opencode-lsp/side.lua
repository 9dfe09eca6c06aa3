-- Answers and conversations, in windows beside the code.
local util = require('opencode-lsp.util')

local M = {}

---@type table<string, integer>
local pages = {}

local hints = { page = 'q closes · :OpenCode chat follows up', conversation = '<CR> or Insert-mode <C-s> sends' }

---Shows a buffer in the tab's window for its kind. The two kinds share a column.
---@param buf integer
---@param kind 'page'|'conversation'
---@return integer win
local function show(buf, kind)
  local own, other
  for _, win in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
    local shown = vim.api.nvim_win_get_buf(win)
    if shown == buf then
      return win
    elseif vim.b[shown].opencode_lsp == kind then
      own = win
    elseif vim.b[shown].opencode_lsp then
      other = win
    end
  end
  vim.b[buf].opencode_lsp = kind
  if own then
    vim.api.nvim_win_set_buf(own, buf)
  elseif other then
    own = vim.api.nvim_open_win(buf, false, { win = other, split = 'above' })
  elseif vim.o.columns >= 130 then
    own = vim.api.nvim_open_win(buf, false, { win = -1, split = 'right', width = math.max(64, math.floor(vim.o.columns * 0.4)) })
  else
    own = vim.api.nvim_open_win(buf, false, { win = -1, split = 'below' })
  end
  local options = vim.wo[own][0]
  options.wrap, options.linebreak, options.breakindent = true, true, true
  options.number, options.relativenumber, options.spell, options.list = false, false, false, false
  options.signcolumn, options.winbar = 'auto', '%#Comment#%=' .. hints[kind] .. ' '
  return own
end

---@param params { id: string, title: string, text: string, replace?: boolean, show?: boolean, conversation?: string }
function M.page(params)
  local buf = pages[params.id]
  if not buf or not vim.api.nvim_buf_is_loaded(buf) then
    buf = util.scratch(params.title)
    pages[params.id] = buf
    vim.b[buf].opencode_lsp_conversation = params.conversation ~= '' and params.conversation or nil
    vim.bo[buf].filetype = 'markdown'
    vim.keymap.set('n', 'q', '<Cmd>quit<CR>', { buffer = buf, desc = 'OpenCode: close' })
  end
  util.write(buf, params.text, params.replace)
  if params.show and vim.fn.getcmdwintype() == '' then
    show(buf, 'page')
  elseif params.show then
    util.when_idle(function()
      show(buf, 'page')
    end)
  end
end

---The buffer is never unsaved. It is written as it closes, for the sake of an unsent message.
---@param uri string
---@param client vim.lsp.Client
---@return integer buf
local function conversation(uri, client)
  local buf = vim.uri_to_bufnr(uri)
  vim.b[buf].opencode_lsp = 'conversation'
  vim.bo[buf].swapfile = false
  vim.bo[buf].modeline = false
  vim.fn.bufload(buf)
  vim.bo[buf].buftype = 'nowrite'
  vim.bo[buf].bufhidden = 'hide'
  vim.api.nvim_create_autocmd('BufUnload', {
    group = vim.api.nvim_create_augroup('opencode-lsp.conversation.' .. buf, {}),
    buffer = buf,
    callback = function()
      vim.fn.writefile(vim.api.nvim_buf_get_lines(buf, 0, -1, true), vim.uri_to_fname(uri))
    end,
  })
  vim.lsp.buf_attach_client(buf, client.id)
  vim.keymap.set('n', '<CR>', '<Cmd>OpenCode send<CR>', { buffer = buf, desc = 'OpenCode: send' })
  vim.keymap.set('i', '<C-s>', '<Cmd>OpenCode send<CR>', { buffer = buf, desc = 'OpenCode: send' })
  vim.lsp.completion.enable(true, client.id, buf, { autotrigger = true })
  vim.bo[buf].completeopt = 'menuone,noselect'
  return buf
end

---@param params lsp.ShowDocumentParams
---@param client vim.lsp.Client
---@return lsp.ShowDocumentResult
function M.document(params, client)
  if not vim.endswith(params.uri, '.opencode.md') then
    util.when_idle(function()
      vim.lsp.handlers['window/showDocument'](nil, params, { method = 'window/showDocument', client_id = client.id })
    end)
    return { success = true }
  end
  local buf = conversation(params.uri, client)
  util.when_idle(function()
    local win = show(buf, 'conversation')
    vim.api.nvim_win_set_cursor(win, { vim.api.nvim_buf_line_count(buf), 0 })
    if params.takeFocus then
      vim.api.nvim_set_current_win(win)
    end
  end)
  return { success = true }
end

return M
