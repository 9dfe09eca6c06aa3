-- Where the server's tasks, changes and proposals are, and what the changes removed or would add.
local util = require('opencode-lsp.util')

local M = {}

local namespace = vim.api.nvim_create_namespace('opencode-lsp.marks')

for name, link in pairs({ Change = 'Added', Removal = 'Removed', Added = 'DiffAdd', Removed = 'DiffDelete', Comment = 'DiagnosticInfo' }) do
  vim.api.nvim_set_hl(0, 'OpenCode' .. name, { link = link, default = true })
end

---@class opencode_lsp.Mark
---@field range lsp.Range
---@field kind string
---@field label string
---@field lines? integer
---@field removed? string
---@field added? string
---@field argument? table
---@field ghost? { position: lsp.Position, text: string }
---@field comments? { text: string }[]

---Each buffer's marks, by the id of the extmark that follows each.
---@type table<integer, table<integer, opencode_lsp.Mark>>
local drawn = {}

---@param text string
---@param group string
---@param lead? string
---@return [string, string][][]
local function virtual_lines(text, group, lead)
  local lines = {}
  for line in text:gmatch('([^\n]*)\n') do
    -- The spaces carry the colour to the window's edge.
    lines[#lines + 1] = { { (lead or '') .. line .. (' '):rep(vim.o.columns), group } }
  end
  return lines
end

---Shows lines above a row, which may be the one after the last.
---@param buf integer
---@param row integer
---@param lines [string, string][][]
---@param below? boolean They belong to the row before, and stay with it.
local function insert(buf, row, lines, below)
  if #lines == 0 then
    return
  end
  local last = vim.api.nvim_buf_line_count(buf) - 1
  local above = not below and row <= last
  vim.api.nvim_buf_set_extmark(buf, namespace, math.min(above and row or row - 1, last), 0, { virt_lines = lines, virt_lines_above = above })
end

---@param buf integer
---@param mark opencode_lsp.Mark
---@return integer id
local function draw(buf, mark)
  local first, stop = mark.range.start.line, mark.range['end']
  local last = mark.lines and first + mark.lines - 1 or stop.character == 0 and stop.line - 1 or stop.line
  local row = math.min(first, vim.api.nvim_buf_line_count(buf) - 1)
  local options = { end_row = math.max(row, last), priority = 8, strict = false } -- below the signs of diagnostics
  if mark.ghost then
    return vim.api.nvim_buf_set_extmark(buf, namespace, row, 0, options)
  elseif mark.kind == 'highlight' then
    require('opencode-lsp.highlights').draw(buf, namespace, row, math.max(row, stop.line), mark.label)
  elseif mark.lines and not mark.added then
    options.sign_text, options.sign_hl_group = '▎', 'OpenCodeChange'
    if mark.lines == 0 then
      options.sign_text, options.sign_hl_group = row < first and '▁' or '▔', 'OpenCodeRemoval'
    end
    insert(buf, first, virtual_lines(mark.lines > 0 and mark.removed or '', 'OpenCodeRemoved'))
  end
  if mark.lines then
    local after = mark.added and virtual_lines(mark.added, 'OpenCodeAdded') or virtual_lines(mark.lines == 0 and mark.removed or '', 'OpenCodeRemoved')
    for _, comment in ipairs(mark.comments or {}) do
      vim.list_extend(after, virtual_lines(comment.text .. '\n', 'OpenCodeComment', '┃ '))
    end
    insert(buf, last + 1, after, mark.lines > 0)
  end
  if mark.lines and mark.lines > 0 then
    local group = mark.added and 'OpenCodeRemoved' or 'OpenCodeAdded'
    vim.api.nvim_buf_set_extmark(buf, namespace, row, 0, { end_row = last + 1, hl_group = group, hl_eol = true, priority = 8, strict = false })
  end
  return vim.api.nvim_buf_set_extmark(buf, namespace, row, 0, options)
end

---A window does not scroll by itself to show what is above the first line.
---@param buf integer
local function reveal_top(buf)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    local fill = vim.api.nvim_win_text_height(win, { start_row = 0, end_row = 0 }).fill
    if fill > 0 and vim.fn.line('w0', win) == 1 then
      vim.api.nvim_win_call(win, function()
        vim.fn.winrestview({ topfill = fill })
      end)
    end
  end
end

---Only hunks and highlights are drawn, as every other kind is a diagnostic too.
---@param params { uri: string, version?: integer, marks?: opencode_lsp.Mark[] }
---@param client vim.lsp.Client
function M.update(params, client)
  local buf, marks = util.loaded_buffer(params.uri), util.value(params.marks) or {}
  if not buf or #marks > 0 and util.value(params.version) ~= vim.lsp.util.buf_versions[buf] then
    return -- the extmarks follow the typing until the next message
  end
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  local by_id, hunks = {}, false
  for mark in vim.iter(marks):rev() do
    by_id[draw(buf, mark)], hunks = mark, hunks or mark.lines ~= nil and mark.argument ~= nil
  end
  drawn[buf] = next(by_id) and by_id or nil
  reveal_top(buf)
  require('opencode-lsp.offered').update(buf, marks, client)
  require('opencode-lsp.keys').offer(buf, hunks, M.argument)
  if not vim.startswith(vim.fn.mode(), 'i') then
    require('opencode-lsp.lenses').refresh(client, buf)
  end
end

function M.clear()
  for buf in pairs(drawn) do
    if vim.api.nvim_buf_is_valid(buf) then
      vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
      require('opencode-lsp.keys').offer(buf, false, M.argument)
      require('opencode-lsp.offered').update(buf, {})
    end
  end
  drawn = {}
end

---Returns the marks on a row, newest first.
---@param buf integer
---@param row integer from 0
---@return opencode_lsp.Mark[]
function M.at(buf, row)
  local extmarks = vim.api.nvim_buf_get_extmarks(buf, namespace, { row, 0 }, { row, -1 }, { overlap = true })
  table.sort(extmarks, function(a, b)
    return a[1] > b[1]
  end)
  return vim.iter(extmarks):map(function(extmark)
    return (drawn[buf] or {})[extmark[1]]
  end):totable()
end

---Returns what keep and revert take for the hunk at the cursor.
---@return table?
function M.argument()
  local hunk = vim.iter(M.at(vim.api.nvim_get_current_buf(), vim.fn.line('.') - 1)):find(function(mark)
    return mark.lines ~= nil and mark.argument ~= nil
  end)
  return hunk and hunk.argument
end

return M
