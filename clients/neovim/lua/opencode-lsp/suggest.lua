-- Suggestions as ghost text. Neovim 0.12's own display cannot ask on a key, and lets a suggestion
-- be taken after the text has changed, so this draws the standard request's result itself.
local borrow = require('opencode-lsp.borrow')
local util = require('opencode-lsp.util')

local M = {}

---@class opencode_lsp.Ghost
---@field buf integer
---@field place string The text and the cursor that it is for.
---@field lines string[]
---@field replaced integer How many bytes after the cursor it takes the place of.

local namespace = vim.api.nvim_create_namespace('opencode-lsp.suggest')
local key = '<M-\\>'

local mode = ''
local ghost ---@type opencode_lsp.Ghost?
local asked ---@type string? The place of the latest request.
local cancel = function() end

vim.api.nvim_set_hl(0, 'OpenCodeSuggestion', { link = vim.fn.hlexists('ComplHint') == 1 and 'ComplHint' or 'NonText', default = true })

---@return string
local function place()
  return table.concat({ vim.api.nvim_get_current_buf(), vim.b.changedtick, unpack(vim.api.nvim_win_get_cursor(0)) }, ' ')
end

local function hide()
  local old = ghost
  ghost = nil
  if not old or not vim.api.nvim_buf_is_valid(old.buf) then
    return
  end
  vim.api.nvim_buf_clear_namespace(old.buf, namespace, 0, -1)
  borrow.set(old.buf, 'i', '<Tab>', 'ghost', nil)
end

---Takes the suggestion that is showing.
---@return boolean taken
function M.accept()
  local taken = ghost
  hide()
  if not taken or taken.place ~= place() then
    return false
  end
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local lines = taken.lines
  vim.go.undolevels = vim.go.undolevels -- starts an undo step
  vim.api.nvim_buf_set_text(0, row - 1, column, row - 1, column + taken.replaced, lines)
  vim.api.nvim_win_set_cursor(0, { row + #lines - 1, (#lines == 1 and column or 0) + #lines[#lines] })
  return true
end

---Draws ghost text at a place in the current buffer.
---@param into integer A namespace.
---@param row integer from 0
---@param column integer
---@param text string
---@param to_line_end boolean It takes the place of the rest of the line.
function M.draw(into, row, column, text, to_line_end)
  local tail, lines = vim.fn.getline(row + 1):sub(column + 1), vim.split(text, '\n')
  local inline = #lines == 1 and not to_line_end
  local drawn = vim.tbl_map(function(line)
    return { { line, 'OpenCodeSuggestion' } }
  end, lines)
  if not inline then -- the rest of the line is covered, and shown where it will be
    table.insert(drawn[#drawn], { to_line_end and '' or tail })
    table.insert(drawn[1], { (' '):rep(vim.fn.strdisplaywidth(tail)) })
  end
  vim.api.nvim_buf_set_extmark(0, into, row, column, {
    virt_text = drawn[1],
    virt_text_pos = (inline or tail == '') and 'inline' or 'overlay',
    virt_lines = { unpack(drawn, 2) },
  })
end

---@param text string
---@param to_line_end boolean
local function show(text, to_line_end)
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  ghost = { buf = vim.api.nvim_get_current_buf(), place = place(), lines = vim.split(text, '\n'), replaced = to_line_end and #vim.api.nvim_get_current_line() - column or 0 }
  M.draw(namespace, row - 1, column, text, to_line_end)
  if util.enabled('tab') then
    borrow.set(ghost.buf, 'i', '<Tab>', 'ghost', M.accept)
  end
end

---@param invoked? boolean By the user's key.
function M.request(invoked)
  local client, here = util.client(), place()
  cancel()
  hide()
  asked = here
  if not client or not vim.lsp.buf_is_attached(0, client.id) then
    return
  end
  local params = vim.tbl_extend('error', vim.lsp.util.make_position_params(0, client.offset_encoding), { context = { triggerKind = invoked and 1 or 2 } })
  local _, id = client:request('textDocument/inlineCompletion', params, function(_, items)
    local item = (util.value(items) or {})[1]
    if item and here == place() and mode ~= '' and vim.fn.mode() == 'i' and vim.fn.pumvisible() == 0 then
      hide()
      show(item.insertText, item.range['end'].character > item.range.start.character)
    end
  end, vim.api.nvim_get_current_buf()) -- with 0, Neovim would ask before it has sent the latest changes
  cancel = function()
    if id and client.requests[id] and client.requests[id].type == 'pending' then
      client:cancel_request(id)
    end
  end
end

local function stop()
  cancel()
  hide()
  asked = nil
end

local function follow(event)
  local own = vim.lsp.inline_completion
  if event.event == 'CompleteChanged' or event.event == 'ModeChanged' or event.event == 'BufLeave' then
    stop()
  elseif asked == place() then
    return
  elseif own and own.is_enabled({ bufnr = event.buf }) or mode == 'manual' and not ghost then
    stop() -- with Neovim's own turned on, that asks
  else
    M.request()
  end
end

---Nothing runs on a key while suggestions are off.
---@param now string '', 'manual' or 'auto'
function M.set_mode(now)
  if now == mode then
    return
  end
  mode = now
  stop()
  local group = vim.api.nvim_create_augroup('opencode-lsp.suggest', {})
  for in_mode, command in pairs({ i = 'suggest', n = 'nextEdit' }) do
    local plug, bound = ('<Plug>(opencode-%s)'):format(command), vim.fn.maparg(key, in_mode)
    if mode == '' and bound == plug then
      vim.keymap.del(in_mode, key)
    elseif mode ~= '' and bound == '' and vim.fn.hasmapto(plug, in_mode) == 0 then
      vim.keymap.set(in_mode, key, plug, { desc = 'OpenCode: ' .. command })
    end
  end
  if mode == '' then
    return
  end
  vim.api.nvim_create_autocmd({ 'TextChangedI', 'CursorMovedI', 'CompleteChanged', 'BufLeave' }, { group = group, callback = follow })
  vim.api.nvim_create_autocmd('ModeChanged', { group = group, pattern = 'i*:[^i]*', callback = follow })
end

return M
