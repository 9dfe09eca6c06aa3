-- The lines that the agent points at, with its note above them.
local M = {}

vim.api.nvim_set_hl(0, 'OpenCodeHighlight', { link = 'LspReferenceText', default = true })
vim.api.nvim_set_hl(0, 'OpenCodeNote', { link = 'DiagnosticInfo', default = true })

---Virtual lines do not wrap by themselves.
---@param buf integer
---@param note string
---@return [string, string][][]
local function wrapped(buf, note)
  local window = vim.fn.getwininfo(vim.fn.bufwinid(buf))[1]
  local width = (window and window.width - window.textoff or vim.o.columns) - 4
  local lines = { '' }
  for word in note:gmatch('%S+') do
    if lines[#lines] ~= '' and vim.fn.strdisplaywidth(lines[#lines] .. word) >= width then
      lines[#lines + 1] = ''
    end
    lines[#lines] = lines[#lines] .. ' ' .. word
  end
  return vim.tbl_map(function(line)
    return { { '┃' .. line, 'OpenCodeNote' } }
  end, lines)
end

---@param buf integer
---@param namespace integer
---@param first integer
---@param last integer
---@param note string
function M.draw(buf, namespace, first, last, note)
  vim.api.nvim_buf_set_extmark(buf, namespace, first, 0, {
    end_row = last + 1,
    hl_group = 'OpenCodeHighlight',
    hl_eol = true,
    virt_lines = wrapped(buf, note),
    virt_lines_above = true,
    priority = 9,
    strict = false,
  })
end

return M
