-- What waits for review, as a quickfix list that stays up to date.
local M = {}

---@class opencode_lsp.Entry
---@field label string
---@field kind string
---@field detail string
---@field uri? string
---@field range? lsp.Range
---@field severity? integer
---@field argument table
---@field files? opencode_lsp.Entry[]
---@field hunks? opencode_lsp.Entry[]

---@alias opencode_lsp.Changes { show: boolean, results: opencode_lsp.Entry[], findings: opencode_lsp.Entry[], comments: opencode_lsp.Entry[] }

local list ---@type integer? The id of the quickfix list, once the user has asked for it.

---@param params opencode_lsp.Changes
---@return vim.quickfix.entry[]
local function items(params)
  local all = {}
  ---@param entry opencode_lsp.Entry
  ---@param text string
  local function add(entry, text)
    all[#all + 1] = {
      filename = entry.range and vim.uri_to_fname(entry.uri),
      lnum = entry.range and entry.range.start.line + 1,
      type = entry.severity and ({ 'E', 'W', 'I', 'N' })[entry.severity],
      text = text,
      user_data = { kind = entry.kind, argument = entry.argument },
    }
  end
  for _, result in ipairs(params.results) do
    add(result, ('%s (%s, %s)'):format(result.label, result.kind, result.detail))
    for _, file in ipairs(result.files) do
      for _, hunk in ipairs(file.hunks) do
        add(hunk, ('%s  %s'):format(#file.hunks == 1 and file.detail or hunk.detail, hunk.label))
      end
    end
  end
  for _, comment in ipairs(params.comments) do
    add(comment, 'Your comment: ' .. comment.label)
  end
  for _, finding in ipairs(params.findings) do
    add(finding, finding.label)
  end
  return all
end

---@param params opencode_lsp.Changes
function M.update(params)
  local known = vim.fn.getqflist({ id = list or 0, nr = 0, idx = 0 })
  local what = { title = 'OpenCode: waiting for your review', items = items(params) }
  if list and known.id == list then
    local win = vim.fn.getqflist({ winid = 0, id = 0 })
    local row = win.id == list and win.winid ~= 0 and vim.fn.line('.', win.winid)
    vim.fn.setqflist({}, 'r', vim.tbl_extend('force', what, { id = list, idx = math.min(known.idx, #what.items) }))
    if row then
      vim.api.nvim_win_set_cursor(win.winid, { math.min(row, math.max(#what.items, 1)), 0 })
    end
  elseif params.show then
    vim.fn.setqflist({}, ' ', vim.tbl_extend('force', what, { nr = '$' }))
    list = vim.fn.getqflist({ id = 0 }).id
  end
  if params.show then
    require('opencode-lsp.util').when_idle(function()
      vim.cmd(('silent %dchistory | botright copen'):format(vim.fn.getqflist({ id = list, nr = 0 }).nr))
    end)
  end
end

---Returns what a command takes for the entry at the cursor, if that is in the list.
---@param command string
---@return table?
function M.argument(command)
  local shown = vim.fn.getqflist({ id = 0, winid = 0 })
  if not list or shown.id ~= list or shown.winid ~= vim.api.nvim_get_current_win() then
    return nil
  end
  local entry = vim.tbl_get(vim.fn.getqflist({ idx = vim.fn.line('.'), items = 0 }), 'items', 1, 'user_data') or {}
  local takes = ({ finding = { 'fix', 'dismiss' }, comment = { 'comment' } })[entry.kind] or { 'keep', 'revert', 'diff', 'comment' }
  return vim.list_contains(takes, command) and entry.argument or nil
end

return M
