-- What OpenCode is doing: in the statusline, and in a corner window that never takes focus.
local keys = require('opencode-lsp.answer_keys')
local util = require('opencode-lsp.util')

local M = {}

---@class opencode_lsp.Status
---@field running integer
---@field questions integer
---@field question string
---@field questionId string
---@field options string[]
---@field proposals integer
---@field activity string
---@field verdict string
---@field model string
---@field otherModels string[]
---@field cost number
---@field recording? boolean
---@field suggestions { mode: string, sign: string }

---How long the end of a task stays in the corner, in milliseconds.
local linger = 4000

local status ---@type opencode_lsp.Status?
local messages = {} ---@type { text: string, read: boolean }[] Those too long for the command line, newest first.
local win ---@type integer?
local timer = assert(vim.uv.new_timer())

vim.api.nvim_set_hl(0, 'OpenCodeProgress', { link = 'NormalFloat', default = true })

local function close()
  keys.unmap()
  if win and vim.api.nvim_win_is_valid(win) then
    vim.api.nvim_win_close(win, true)
  end
  win = nil
end

---@return string[]
local function notice()
  local texts = vim.tbl_map(function(message)
    return message.text
  end, messages)
  local lines = vim.split(table.concat(texts, '\n \n'), '\n+', { trimempty = true })
  if status and status.recording then
    return { '● Recording. :OpenCode dictate stops, :OpenCode cancel drops it.', unpack(lines) }
  elseif not status or status.activity == '' or not util.enabled('progress') then
    return lines
  elseif status.running == 1 and require('opencode-lsp.side').is_busy(vim.api.nvim_get_current_buf()) then
    return lines -- the conversation says so itself
  elseif status.running > 0 then
    table.insert(lines, 1, status.activity:gsub('%s+', ' ') .. (status.running > 1 and (' (+%d)'):format(status.running - 1) or ''))
  elseif timer:is_active() and not vim.list_contains(lines, status.verdict) then
    lines = vim.list_extend({ status.verdict, vim.trim(status.activity:sub(#status.verdict + 1)) }, lines)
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

---Puts the corner at the bottom of its host, or at the top if it would hide the cursor's line or what is suggested below that.
local function place()
  if not win or not vim.api.nvim_win_is_valid(win) then
    return
  end
  local over, height = host(), vim.api.nvim_win_get_height(win) + 2
  local top, left = unpack(vim.api.nvim_win_get_position(over))
  local bottom = top + vim.api.nvim_win_get_height(over)
  local cursor = top + vim.api.nvim_win_call(over, vim.fn.winline)
  local hides = cursor + 3 > bottom - height and cursor > top + height
  vim.api.nvim_win_set_config(win, { relative = 'editor', anchor = 'SE', row = hides and top + height or bottom, col = left + vim.api.nvim_win_get_width(over) })
end

local function draw()
  if vim.fn.getcmdwintype() ~= '' then
    return util.when_idle(draw)
  end
  close()
  local asking = status and status.questions > 0 and status or nil
  local lines = asking and vim.split(asking.question, '\n+') or notice()
  if #lines == 0 then
    return
  end
  local buf = vim.api.nvim_create_buf(false, true)
  vim.bo[buf].bufhidden = 'wipe'
  local title = asking and (#asking.options > 0 and ' OpenCode asks ' or ' OpenCode asks: reply with :OpenCode answer ') or ' OpenCode '
  vim.list_extend(lines, asking and keys.legend(asking.options) or {})
  local over = host()
  local width = math.max(#title, unpack(vim.tbl_map(vim.fn.strdisplaywidth, vim.list_slice(lines, 1, 100))))
  width = math.max(1, math.min(width, 70, vim.api.nvim_win_get_width(over) - 2))
  local rows = util.wrap(lines, width)
  vim.api.nvim_buf_set_lines(buf, 0, -1, true, rows)
  local top = vim.api.nvim_win_get_position(over)[1]
  win = vim.api.nvim_open_win(buf, false, {
    relative = 'editor',
    row = 0,
    col = 0,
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
  local height, room = vim.api.nvim_win_text_height(win, {}).all, math.max(1, math.min(16, top + vim.api.nvim_win_get_height(over) - 2))
  vim.api.nvim_win_set_height(win, math.min(height, room))
  place()
  if height > room then
    vim.api.nvim_win_set_config(win, { footer = asking and ' :OpenCode answer has the rest ' or ' :messages has the rest ', footer_pos = 'right' })
  elseif asking then -- one key must not allow what is only half seen
    keys.map(asking.questionId, asking.options)
    vim.api.nvim_win_call(win, function()
      vim.fn.matchadd('Special', [[^g\d\ze ]])
    end)
  end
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
vim.api.nvim_create_autocmd({ 'CursorMoved', 'CursorMovedI', 'WinScrolled' }, { group = group, callback = place })

---Takes the messages away, as the user has moved on.
function M.dismiss()
  messages = {}
  timer:stop()
  draw()
end

---Shows a message for a few seconds, and from then until the cursor moves.
---@param message string
function M.show(message)
  local shown = { text = message, read = false }
  table.insert(messages, 1, shown)
  draw()
  vim.defer_fn(function()
    vim.api.nvim_create_autocmd({ 'CursorMoved', 'CursorMovedI', 'CmdlineEnter' }, {
      group = vim.api.nvim_create_augroup('opencode-lsp.message', {}),
      callback = function(event)
        vim.api.nvim_del_augroup_by_id(event.group)
        messages = vim.tbl_filter(function(other)
          return not other.read
        end, messages)
        vim.schedule(draw)
      end,
    })
    shown.read = true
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
  status = nil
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
  if params.running > (status and status.running or 0) then -- the user has moved on
    messages = {}
  end
  status = params
  require('opencode-lsp.suggest').set_mode(status.suggestions.mode)
  draw()
  vim.cmd.redrawstatus({ bang = true })
end

---@return string
function M.line()
  if not status then
    return ''
  end
  local parts = { status.recording and 'OpenCode ● Recording' or 'OpenCode' }
  for _, count in ipairs({ { status.running, 'running' }, { status.questions, 'to answer' }, { status.proposals, 'to review' } }) do
    if count[1] > 0 then
      parts[#parts + 1] = ('%d %s'):format(count[1], count[2])
    end
  end
  if status.model ~= '' then
    parts[#parts + 1] = status.model .. (#status.otherModels > 0 and (' +%d'):format(#status.otherModels) or '')
  end
  parts[#parts + 1] = (status.cost > 0 and status.cost < 0.01 and '$%.4f' or '$%.2f'):format(status.cost)
  if status.suggestions.sign ~= '' then
    parts[#parts + 1] = status.suggestions.sign
  end
  return table.concat(parts, ' · ')
end

return M
