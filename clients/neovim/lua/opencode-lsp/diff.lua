-- A change or a proposal in diff mode, with a tab for each file.
local util = require('opencode-lsp.util')

local M = {}

---@alias opencode_lsp.FileDiff { uri: string, name: string, before: string, after: string }

---@param file opencode_lsp.FileDiff
---@param side 'before'|'after'
---@param close fun()
---@return integer buf
local function version(file, side, close)
  local buf = util.scratch(side .. '/' .. file.name)
  util.write(buf, (file[side]:gsub('\r?\n$', '')), true)
  vim.bo[buf].bufhidden = 'wipe'
  vim.bo[buf].filetype = vim.filetype.match({ filename = file.name, buf = buf }) or ''
  vim.keymap.set('n', 'q', close, { buffer = buf, desc = 'OpenCode: close the diff' })
  return buf
end

---@param files opencode_lsp.FileDiff[]
local function open(files)
  local origin, buffers, first = vim.api.nvim_get_current_win(), {}, nil
  local function close()
    for _, buf in ipairs(vim.tbl_filter(vim.api.nvim_buf_is_valid, buffers)) do
      vim.api.nvim_buf_delete(buf, {})
    end
    vim.fn.win_gotoid(origin)
  end
  for _, file in ipairs(files) do
    local before, after = version(file, 'before', close), version(file, 'after', close)
    vim.list_extend(buffers, { before, after })
    vim.cmd(('tab sbuffer %d | diffthis | rightbelow vertical sbuffer %d | diffthis'):format(before, after))
    first = first or vim.api.nvim_get_current_win()
  end
  vim.fn.win_gotoid(first or origin)
end

---@param params { title: string, files: opencode_lsp.FileDiff[] }
function M.show(params)
  util.when_idle(function()
    open(params.files)
  end)
end

return M
