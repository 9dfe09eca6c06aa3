-- A change or a proposal in diff mode, with a tab for each file.
local util = require('opencode-lsp.util')

local M = {}

---@alias opencode_lsp.Lines { line: integer, lines: integer }
---@alias opencode_lsp.Run { before: opencode_lsp.Lines, after: opencode_lsp.Lines, argument?: table }
---@alias opencode_lsp.FileDiff { uri: string, name: string, before: string, after: string, hunks?: opencode_lsp.Run[] }
---@alias opencode_lsp.Diff { id: string, title: string, kind: string, show: boolean, files: opencode_lsp.FileDiff[] }

---The buffers of the diffs on screen.
---@type table<integer, { id: string, side: 'before'|'after', file: opencode_lsp.FileDiff, origin: integer }>
local sides = {}

---@param buf integer
local function fill(buf)
  util.write(buf, (sides[buf].file[sides[buf].side]:gsub('\r?\n$', '')), true)
end

---Gives each buffer of a diff its file among these, and closes those that have none.
---@param id string
---@param files opencode_lsp.FileDiff[]
local function update(id, files)
  local origin
  for buf, shown in pairs(sides) do
    local file = vim.iter(files):find(function(f)
      return f.uri == shown.file.uri
    end)
    if not vim.api.nvim_buf_is_valid(buf) then
      sides[buf] = nil
    elseif shown.id == id and file then
      shown.file = file
      fill(buf)
    elseif shown.id == id then
      sides[buf], origin = nil, shown.origin
      vim.api.nvim_buf_delete(buf, {})
    end
  end
  if origin and #files == 0 then
    vim.fn.win_gotoid(origin)
  elseif sides[vim.api.nvim_get_current_buf()] then
    vim.cmd.diffupdate()
  end
end

---Returns what keep and revert take for the hunk at the cursor, if that is in a diff.
---@return table?
function M.argument()
  local shown, row = sides[vim.api.nvim_get_current_buf()], vim.fn.line('.') - 1
  for _, hunk in ipairs(shown and shown.file.hunks or {}) do
    local at = hunk[shown.side]
    -- Lines that this side lacks belong to the line after them.
    local first = math.min(at.line, vim.fn.line('$') - 1)
    if first <= row and row < first + math.max(at.lines, 1) then
      return hunk.argument
    end
  end
end

---@param diff opencode_lsp.Diff
---@param file opencode_lsp.FileDiff
---@param side 'before'|'after'
---@param origin integer
---@return integer buf
local function version(diff, file, side, origin)
  local buf = util.scratch(side .. '/' .. file.name)
  sides[buf] = { id = diff.id, side = side, file = file, origin = origin }
  fill(buf)
  vim.bo[buf].bufhidden = 'wipe'
  vim.bo[buf].filetype = vim.filetype.match({ filename = file.name, buf = buf }) or ''
  vim.keymap.set('n', 'q', function()
    update(diff.id, {})
  end, { buffer = buf, desc = 'OpenCode: close the diff' })
  require('opencode-lsp.keys').offer(buf, true, M.argument)
  return buf
end

---@param text string
---@return string
local function literal(text)
  return (text:gsub('%%', '%%%%'))
end

---@param diff opencode_lsp.Diff
local function open(diff)
  update(diff.id, {})
  local origin, first = vim.api.nvim_get_current_win(), nil
  local keep, revert = unpack(diff.kind == 'proposal' and { 'applies', 'discards' } or { 'keeps', 'reverts' })
  for _, file in ipairs(diff.files) do
    local before, after = version(diff, file, 'before', origin), version(diff, file, 'after', origin)
    vim.cmd(('tab sbuffer %d | diffthis'):format(before))
    vim.wo[0][0].winbar = (' %s %%#Comment#%s'):format(literal(file.name), literal(diff.title))
    vim.cmd(('rightbelow vertical sbuffer %d | diffthis'):format(after))
    local keys = require('opencode-lsp.keys')
    local hint = keys.has(after, '<CR>') and keys.has(after, '<BS>') and '<CR> %s · <BS> %s' or ':OpenCode keep or revert'
    vim.wo[0][0].winbar = '%#Comment#%=' .. hint:format(keep, revert) .. ' · q closes '
    local hunk = (file.hunks or {})[1]
    vim.fn.cursor(hunk and hunk.after.line + 1 or 1, 1)
    first = first or vim.api.nvim_get_current_win()
  end
  vim.fn.win_gotoid(first or origin)
end

---@param params opencode_lsp.Diff
function M.show(params)
  util.when_idle(function()
    if params.show then
      open(params)
    else
      update(params.id, params.files)
    end
  end)
end

return M
