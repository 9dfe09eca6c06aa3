-- Reports the selection for as long as the server says that OpenCode's terminal follows it.
local util = require('opencode-lsp.util')

local M = {}

---Returns the Visual selection, or else the cursor.
---@param client vim.lsp.Client
---@return lsp.Range
local function range(client)
  local mode, cursor = vim.fn.mode(), vim.fn.getpos('.')
  if not mode:match('^[vV\22]') then
    local at = util.position(client, 0, cursor[2] - 1, cursor[3] - 1)
    return { start = at, ['end'] = at }
  end
  local lines = vim.fn.getregionpos(vim.fn.getpos('v'), cursor, { type = mode })
  local first, last = lines[1][1], lines[#lines][2]
  return {
    start = util.position(client, 0, first[2] - 1, math.max(first[3] - 1, 0)),
    ['end'] = util.position(client, 0, last[2] - 1, last[3]),
  }
end

---@param params { on: boolean }
---@param client vim.lsp.Client
function M.set(params, client)
  local group = vim.api.nvim_create_augroup('opencode-lsp.follow.' .. client.id, {})
  local due = false
  local function report()
    due = false
    if vim.lsp.buf_is_attached(0, client.id) then
      util.flush(client)
      ---@diagnostic disable-next-line: param-type-mismatch
      client:notify('opencode-lsp/selection', { textDocument = { uri = vim.uri_from_bufnr(0) }, range = range(client) })
    end
  end
  local function moved()
    if not due and not client:is_stopped() then
      due = true
      vim.defer_fn(report, 50)
    end
    return client:is_stopped() -- which ends the autocommand
  end
  if params.on then
    -- The end of Visual mode is no move, so a selection stays while the user goes to a terminal's window.
    vim.api.nvim_create_autocmd({ 'CursorMoved', 'BufEnter' }, { group = group, callback = moved })
    vim.api.nvim_create_autocmd('ModeChanged', { group = group, pattern = '*:[vV\22]', callback = moved })
    report()
  end
end

return M
