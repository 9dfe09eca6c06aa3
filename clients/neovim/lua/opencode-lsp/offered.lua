-- The next edit, and an Edit that arrives as ghost text: what shows at the cursor, and the keys for them.
local borrow = require('opencode-lsp.borrow')
local util = require('opencode-lsp.util')

local M = {}

local namespace = vim.api.nvim_create_namespace('opencode-lsp.offered')

---@param buf integer
---@param take? fun(): boolean
---@param drop? fun(): boolean
local function bind(buf, take, drop)
  if util.enabled('tab') then
    borrow.set(buf, 'n', '<Tab>', 'offered', take)
    borrow.set(buf, 'i', '<Tab>', 'offered', take)
    borrow.set(buf, 'n', '<Esc>', 'offered', drop)
  end
end

---@param command string
---@param opts? opencode_lsp.RunOpts
---@return fun(): boolean
local function running(command, opts)
  local tick = vim.b.changedtick
  return function()
    local current = vim.b.changedtick == tick
    if current then
      require('opencode-lsp').run(command, opts)
    end
    return current
  end
end

---Shows what one of a buffer's marks offers, if any does, for as long as the text stays as it is.
---@param buf integer
---@param marks opencode_lsp.Mark[]
---@param client? vim.lsp.Client
function M.update(buf, marks, client)
  local mark = vim.iter(marks):find(function(mark)
    return mark.ghost ~= nil or mark.kind == 'suggestion'
  end)
  local group = vim.api.nvim_create_augroup('opencode-lsp.offered.' .. buf, {})
  local tick = vim.b[buf].changedtick
  local function show()
    vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
    if not mark or not client or tick ~= vim.b[buf].changedtick or buf ~= vim.api.nvim_get_current_buf() then
      return bind(buf)
    end
    local row = vim.fn.line('.') - 1
    if mark.ghost then
      local at, opts = mark.ghost.position, { argument = mark.argument }
      local column = vim.str_byteindex(vim.fn.getline(at.line + 1), client.offset_encoding, at.character, false)
      require('opencode-lsp.suggest').draw(namespace, at.line, column, mark.ghost.text, false)
      return bind(buf, row == at.line and running('keep', opts) or nil, row == at.line and running('revert', opts) or nil)
    end
    local there = mark.range.start.line <= row and row <= mark.range['end'].line
    local hint = there and 'Tab takes this edit, Esc drops it' or ('Tab: next edit, on line %d'):format(mark.range.start.line + 1)
    vim.api.nvim_buf_set_extmark(buf, namespace, row, 0, { virt_text = { { '  ' .. hint, 'Comment' } }, priority = 1 })
    local function go()
      vim.cmd("normal! m'")
      vim.fn.cursor(mark.range.start.line + 1, 1)
      return true
    end
    bind(buf, there and running('nextEdit') or go, running('nextEdit', { argument = { uri = vim.uri_from_bufnr(buf), drop = true } }))
  end
  show()
  if mark then
    vim.api.nvim_create_autocmd({ 'CursorMoved', 'CursorMovedI', 'BufEnter' }, { group = group, buffer = buf, callback = function() show() end })
  end
end

return M
