-- What OpenCode is doing: in the statusline, and in a corner window that never takes focus.
local util = require('opencode-lsp.util')

local M = {}

---@class opencode_lsp.Status
---@field running integer
---@field questions integer
---@field question string
---@field proposals integer
---@field activity string
---@field model string
---@field cost number

---How long the end of a task stays in the corner, in milliseconds.
local linger = 4000

local status ---@type opencode_lsp.Status?
local question ---@type string? The oldest that is open, which :OpenCode answer brings up.
local messages = {} ---@type string[] Those too long for the command line, newest first.
local read = 0 -- how many of them have lingered
local win ---@type integer?
local timer = assert(vim.uv.new_timer())

vim.api.nvim_set_hl(0, 'OpenCodeProgress', { link = 'NormalFloat', default = true })

local function close()
  if win and vim.api.nvim_win_is_valid(win) then
    vim.api.nvim_win_close(win, true)
  end
  win = nil
end

---@return string[]
local function notice()
  if question then
    return vim.split(question, '\n+')
  end
  local lines = vim.split(table.concat(messages, '\n'), '\n+', { trimempty = true })
  if status and status.activity ~= '' and util.enabled('progress') and (status.running > 0 or timer:is_active() and messages[1] ~= status.activity) then
    table.insert(lines, 1, status.activity:gsub('%s+', ' ') .. (status.running > 1 and (' (+%d)'):format(status.running - 1) or ''))
  end
  return lines
end

---Returns the first window that shows code: the bottom of a conversation is where the user writes.
---@return integer
local function host()
  return vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(candidate)
    return vim.fn.win_gettype(candidate) == '' and not vim.b[vim.api.nvim_win_get_buf(candidate)].opencode_lsp
  end) or vim.fn.win_getid(1)
end

local function draw()
  if vim.fn.getcmdwintype() ~= '' then
    return util.when_idle(draw)
  end
  close()
  local lines = notice()
  if #lines == 0 then
    return
  end
  local buf = vim.api.nvim_create_buf(false, true)
  vim.bo[buf].bufhidden = 'wipe'
  local title = question and ' OpenCode asks: reply with :OpenCode answer ' or ' OpenCode '
  local width = math.max(#title, unpack(vim.tbl_map(vim.fn.strdisplaywidth, lines)))
  local over = host()
  width = math.max(1, math.min(width, 70, vim.api.nvim_win_get_width(over) - 2))
  -- 'linebreak' would also break at the dot in "$0.02", so lines are broken here, at spaces.
  local rows = {} ---@type string[]
  for _, line in ipairs(lines) do
    table.insert(rows, '')
    for space, word in line:gmatch('(%s*)(%S+)') do
      if rows[#rows] ~= '' and vim.fn.strdisplaywidth(rows[#rows] .. space .. word) > width then
        table.insert(rows, word)
      else
        rows[#rows] = rows[#rows] .. space .. word
      end
    end
  end
  vim.api.nvim_buf_set_lines(buf, 0, -1, true, rows)
  local top, left = unpack(vim.api.nvim_win_get_position(over))
  win = vim.api.nvim_open_win(buf, false, {
    relative = 'editor',
    anchor = 'SE',
    row = top + vim.api.nvim_win_get_height(over),
    col = left + vim.api.nvim_win_get_width(over),
    width = width,
    height = 1,
    style = 'minimal',
    border = 'rounded',
    title = title,
    focusable = false,
    noautocmd = true,
  })
  vim.wo[win].wrap = true
  vim.wo[win].winhighlight = 'NormalFloat:OpenCodeProgress'
  vim.api.nvim_win_set_height(win, math.min(vim.api.nvim_win_text_height(win, {}).all, 12))
end

local group = vim.api.nvim_create_augroup('opencode-lsp.status', {})
vim.api.nvim_create_autocmd({ 'TabEnter', 'WinResized' }, {
  group = group,
  callback = function()
    if win then
      vim.schedule(draw)
    end
  end,
})

---Shows a message for a few seconds, and from then until the cursor moves.
---@param message string
function M.show(message)
  table.insert(messages, 1, message)
  draw()
  vim.defer_fn(function()
    vim.api.nvim_create_autocmd({ 'CursorMoved', 'CursorMovedI', 'CmdlineEnter' }, {
      group = vim.api.nvim_create_augroup('opencode-lsp.message', {}),
      callback = function(event)
        vim.api.nvim_del_augroup_by_id(event.group)
        messages = vim.list_slice(messages, 1, #messages - read)
        read = 0
        vim.schedule(draw)
      end,
    })
    read = read + 1
  end, linger)
end

---Takes away what a server has shown, now that it has stopped.
---@param id integer Of its client.
function M.exited(id)
  local other = util.client()
  if other and other.id ~= id then
    return
  end
  local was_running = status and status.running > 0
  status, question = nil, nil
  require('opencode-lsp.marks').clear()
  if was_running then
    M.show('The server stopped during a task. :OpenCode continue starts it again, and goes on.')
  else
    draw()
  end
end

---@param params opencode_lsp.Status
function M.update(params)
  if params.running == 0 and params.activity ~= (status and status.activity) then
    timer:start(linger, 0, vim.schedule_wrap(draw))
  end
  status = params
  question = status.questions > 0 and status.question or nil
  draw()
  vim.cmd.redrawstatus({ bang = true })
end

---@return string
function M.line()
  if not status then
    return ''
  end
  local parts = { 'OpenCode' }
  for _, count in ipairs({ { status.running, 'running' }, { status.questions, 'to answer' }, { status.proposals, 'to review' } }) do
    if count[1] > 0 then
      parts[#parts + 1] = ('%d %s'):format(count[1], count[2])
    end
  end
  if status.model ~= '' then
    parts[#parts + 1] = status.model
  end
  parts[#parts + 1] = ('$%.2f'):format(status.cost)
  return table.concat(parts, ' · ')
end

return M
