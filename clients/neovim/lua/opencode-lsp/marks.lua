-- Where the server's tasks, changes and proposals are.
local util = require('opencode-lsp.util')

local M = {}

local namespace = vim.api.nvim_create_namespace('opencode-lsp.marks')

vim.api.nvim_set_hl(0, 'OpenCodeChange', { link = 'Added', default = true })

---Only changes are drawn, as every other kind is a diagnostic too.
---@param params { uri: string, marks?: { range: lsp.Range, kind: string }[] }
---@param client vim.lsp.Client
function M.update(params, client)
  local buf = util.loaded_buffer(params.uri)
  if not buf then
    return
  end
  require('opencode-lsp.lenses').refresh(client, buf)
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  for _, mark in ipairs(util.value(params.marks) or {}) do
    local first, stop = mark.range.start.line, mark.range['end']
    vim.api.nvim_buf_set_extmark(buf, namespace, first, 0, {
      end_row = math.max(first, stop.character == 0 and stop.line - 1 or stop.line),
      sign_text = mark.kind == 'change' and '▎' or nil,
      sign_hl_group = mark.kind == 'change' and 'OpenCodeChange' or nil,
      priority = 8, -- below the signs of diagnostics
      strict = false,
    })
  end
end

function M.clear()
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  end
end

---@param buf integer
---@param row integer from 0
---@return boolean
function M.at(buf, row)
  return #vim.api.nvim_buf_get_extmarks(buf, namespace, { row, 0 }, { row, -1 }, { overlap = true }) > 0
end

return M
