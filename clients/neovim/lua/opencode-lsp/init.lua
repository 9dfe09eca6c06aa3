-- The plugin's API. Everything else in this folder is private.
local util = require('opencode-lsp.util')

local M = {}

local prefix = util.name .. '.'

---These act on the mark at the cursor and, away from any, on the latest.
local on_marks = { cancel = true, diff = true, retry = true, continue = true, log = true }

---These act on the hunk at the cursor, or on nothing.
local on_hunks = { keep = true, revert = true, comment = true }

---Returns the range of whole lines or, if they are those of the last Visual selection, of its characters.
---@param client vim.lsp.Client
---@param first integer
---@param last integer
---@return lsp.Range
local function selection(client, first, last)
  local from, to = 0, #vim.fn.getline(last)
  if vim.fn.visualmode() == 'v' and first == vim.fn.line("'<") and last == vim.fn.line("'>") then
    local lines = vim.fn.getregionpos(vim.fn.getpos("'<"), vim.fn.getpos("'>"))
    from, to, last = math.max(lines[1][1][3] - 1, 0), lines[#lines][2][3], lines[#lines][2][2]
  end
  return { start = util.position(client, 0, first - 1, from), ['end'] = util.position(client, 0, last - 1, to) }
end

---@param client vim.lsp.Client
---@param command string
---@param lines? [integer, integer]
---@return table? argument Nothing, if the command has nothing here to act on.
local function place(client, command, lines)
  local buf = vim.api.nvim_get_current_buf()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local in_view = require('opencode-lsp.diff').argument() or require('opencode-lsp.changes').argument(command)
  if in_view and (on_hunks[command] or command == 'diff' or vim.bo.buftype == 'quickfix') then
    return in_view
  elseif command == 'chat' and vim.b[buf].opencode_lsp_conversation then
    return { id = vim.b[buf].opencode_lsp_conversation }
  elseif not vim.lsp.buf_is_attached(buf, client.id) then
    return not on_hunks[command] and {} or nil
  elseif on_marks[command] and not lines and #require('opencode-lsp.marks').at(buf, row - 1) == 0 then
    return {}
  elseif command == 'review' and not lines then
    return { uri = vim.uri_from_bufnr(buf) }
  end
  local cursor = util.position(client, buf, row - 1, column)
  local range = lines and selection(client, lines[1], lines[2]) or { start = cursor, ['end'] = cursor }
  return {
    uri = vim.uri_from_bufnr(buf),
    range = range,
    diagnostics = require('opencode-lsp.diagnostics').within(client, buf, range),
  }
end

local last_root ---@type string? Of the latest server that a command has gone to.
local shared_with ---@type integer? The id of that server's client.

---Starts a server for the workspace of the one before, or else for that of the buffer or the working folder.
local function start()
  local config = vim.deepcopy(vim.lsp.config[util.name])
  if type(config.root_dir) ~= 'string' then
    local markers = config.root_markers or {}
    config.root_dir = last_root or vim.bo.buftype == '' and vim.fs.root(0, markers) or vim.fs.root(vim.fn.getcwd(), markers)
  end
  vim.lsp.start(config, { attach = false, silent = true })
end

---Neovim gives a server that has been started again only the buffers that are read again.
---@param client vim.lsp.Client
local function share_buffers(client)
  last_root, shared_with = client.root_dir or last_root, client.id
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    if vim.api.nvim_buf_is_loaded(buf) and vim.api.nvim_buf_get_name(buf) ~= '' and not vim.lsp.buf_is_attached(buf, client.id) then
      vim.api.nvim_exec_autocmds('FileType', { group = 'nvim.lsp.enable', buffer = buf, modeline = false })
    end
  end
end

---@return vim.lsp.Client?
local function started_client()
  if vim.lsp.get_clients({ name = util.name, _uninitialized = true })[1] == nil then
    start()
  end
  vim.wait(2000, function()
    return util.client() ~= nil or vim.lsp.get_clients({ name = util.name, _uninitialized = true })[1] == nil
  end, 10)
  local client = util.client()
  if client and client.id ~= shared_with then
    share_buffers(client)
  end
  return client
end

---@class opencode_lsp.RunOpts
---@field instruction? string Where one is needed and missing, the server asks.
---@field lines? [integer, integer] The first and the last, counted from 1. By default, the cursor.
---@field argument? table What to act on instead. With an empty one, keep and revert take all of the latest task's change.

---Runs one of the server's commands, such as 'explain', in the current buffer.
---@param command string
---@param opts? opencode_lsp.RunOpts
function M.run(command, opts)
  opts = opts or {}
  local client = started_client()
  if not client then
    return require('opencode-lsp.ask').tell({ type = 1, message = 'OpenCode: the server did not start. See :checkhealth opencode-lsp.' })
  elseif not vim.list_contains(M.commands(), command) then
    return require('opencode-lsp.ask').tell({ type = 1, message = ('OpenCode: there is no command %q. See :help :OpenCode.'):format(command) })
  end
  local argument = opts.argument or place(client, command, opts.lines)
  if not argument then
    return vim.notify('OpenCode: there is no change on this line, so nothing was done.', vim.log.levels.WARN)
  end
  argument = vim.tbl_extend('error', argument, { instruction = opts.instruction })
  require('opencode-lsp.status').dismiss()
  util.flush(client)
  client:exec_cmd({ title = command, command = prefix .. command, arguments = next(argument) and { argument } })
end

---Returns the names of the server's commands.
---@param lead? string Only those that start with this.
---@return string[]
function M.commands(lead)
  local client = started_client()
  local names = {}
  for _, id in ipairs(client and vim.tbl_get(client.server_capabilities, 'executeCommandProvider', 'commands') or {}) do
    if vim.startswith(id, prefix .. (lead or '')) then
      names[#names + 1] = id:sub(#prefix + 1)
    end
  end
  table.sort(names)
  return names
end

---Returns what OpenCode is doing and what it has cost, as plain text; '' before the first task.
---@return string
function M.statusline()
  return require('opencode-lsp.status').line()
end

return M
