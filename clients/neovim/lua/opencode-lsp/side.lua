-- Answers and conversations, in windows beside the code.
local util = require('opencode-lsp.util')

local M = {}

---@type table<string, integer>
local pages = {}

local hints = {
  page = '%#Comment#%=q closes · :OpenCode chat follows up ',
  status = '%#Comment#%=q closes · m manages MCP servers ',
  conversation = "%{%v:lua.require'opencode-lsp.side'.winbar()%}",
}

---Returns a conversation's status line, which is the one above the divider, and its number.
---@param buf integer
---@return string line
---@return integer number 0 if the user has removed the divider.
local function status(buf)
  for number = vim.api.nvim_buf_line_count(buf) - 1, 1, -1 do
    local lines = vim.api.nvim_buf_get_lines(buf, number - 1, number + 1, true)
    if vim.startswith(lines[2], '<!-- Write your message') then
      return lines[1], number
    end
  end
  return '', 0
end

---Returns whether a buffer is a conversation in which a turn runs.
---@param buf integer
---@return boolean
function M.is_busy(buf)
  return vim.b[buf].opencode_lsp == 'conversation' and vim.list_contains({ 'Working', 'Waiting' }, status(buf):match('^%a*'))
end

---Keeps the state and the keys in sight, wherever the user has scrolled to.
---@return string
function M.winbar()
  local line, send = status(0), vim.startswith(vim.fn.mode(), 'i') and '<C-s>' or '<CR>'
  if vim.startswith(line, 'Working') then
    return ' %#DiagnosticInfo#Working%#Comment#%=%<<C-c> stops · ' .. send .. ' steers · <C-q> queues '
  elseif vim.startswith(line, 'Waiting') then
    return ' %#DiagnosticWarn#Waiting for your answer%#Comment#%=%<<C-c> stops '
  end
  return '%#Comment#%=<CR> or Insert-mode <C-s> sends '
end

---Scrolls along with a reply in each window whose cursor is in the input. Neovim does so only in the current one.
---@param buf integer
local function follow(buf)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    if vim.api.nvim_win_get_cursor(win)[1] > select(2, status(buf)) then
      vim.api.nvim_win_call(win, vim.fn.winline)
    end
  end
end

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
  options.signcolumn, options.winbar = 'auto', hints[buf == pages.status and 'status' or kind]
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
    if params.id == 'status' then
      vim.keymap.set('n', 'm', '<Cmd>OpenCode mcp<CR>', { buffer = buf, nowait = true, desc = 'OpenCode: MCP servers' })
    end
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

---@param buf integer
---@param modes string|string[]
---@param key string
---@param command string
---@param argument? table
local function map(buf, modes, key, command, argument)
  vim.keymap.set(modes, key, function()
    local client = vim.lsp.get_clients({ name = util.name, bufnr = buf })[1]
    if not client then
      return require('opencode-lsp').run('chat') -- which starts the server again
    end
    if vim.startswith(vim.fn.getline('.'), '/') then
      vim.cmd.stopinsert() -- or what the command opens would wait for that
    end
    util.flush(client)
    local arguments = { vim.tbl_extend('error', { uri = vim.uri_from_bufnr(buf) }, argument or {}) }
    client:exec_cmd({ title = command, command = util.name .. '.' .. command, arguments = arguments })
  end, { buffer = buf, desc = 'OpenCode: ' .. (argument and next(argument) or command) })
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
  if vim.bo[buf].buftype ~= 'nowrite' then
    local was_busy = false
    vim.api.nvim_buf_attach(buf, false, {
      on_lines = function()
        vim.schedule(function()
          if not vim.api.nvim_buf_is_loaded(buf) then
            return
          elseif was_busy and not M.is_busy(buf) and #vim.fn.win_findbuf(buf) == 0 then
            util.when_idle(function() -- the server takes a loaded buffer for one in which the reply is being read
              vim.api.nvim_win_set_cursor(show(buf, 'conversation'), { vim.api.nvim_buf_line_count(buf), 0 })
            end)
          end
          was_busy = M.is_busy(buf)
          follow(buf)
        end)
      end,
    })
  end
  vim.bo[buf].buftype = 'nowrite'
  vim.bo[buf].bufhidden = 'hide'
  local group = vim.api.nvim_create_augroup('opencode-lsp.conversation.' .. buf, {})
  vim.api.nvim_create_autocmd('BufUnload', {
    group = group,
    buffer = buf,
    callback = function()
      -- The folder of a deleted conversation is gone.
      pcall(vim.fn.writefile, vim.api.nvim_buf_get_lines(buf, 0, -1, true), vim.uri_to_fname(uri))
    end,
  })
  vim.api.nvim_create_autocmd('LspDetach', {
    group = group,
    buffer = buf,
    callback = vim.schedule_wrap(function(event)
      if event.data.client_id == client.id and vim.api.nvim_buf_is_loaded(buf) and select(2, status(buf)) > 0 then
        vim.fn.setbufline(buf, select(2, status(buf)), 'The server has stopped; <CR> starts it again.')
      end
    end),
  })
  vim.lsp.buf_attach_client(buf, client.id)
  map(buf, 'n', '<CR>', 'send')
  map(buf, 'i', '<C-s>', 'send')
  map(buf, { 'n', 'i' }, '<C-q>', 'send', { queue = true })
  map(buf, 'n', '<C-c>', 'cancel')
  vim.keymap.set('i', '<C-c>', function()
    return M.is_busy(buf) and '<Esc><C-c>' or '<Esc>'
  end, { buffer = buf, expr = true, remap = true, desc = 'OpenCode: cancel' })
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
    for _, other in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
      local id = vim.b[vim.api.nvim_win_get_buf(other)].opencode_lsp_conversation
      if id and params.uri:find(id, 1, true) then
        pcall(vim.api.nvim_win_close, other, false) -- the conversation has that page's answer; the last window stays
      end
    end
    local win = show(buf, 'conversation')
    vim.api.nvim_win_set_cursor(win, { vim.api.nvim_buf_line_count(buf), 0 })
    if params.takeFocus then
      vim.api.nvim_set_current_win(win)
    end
  end)
  return { success = true }
end

return M
