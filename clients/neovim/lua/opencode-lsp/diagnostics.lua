-- Neovim shows a server only its own diagnostics. Fix needs everyone's.
local util = require('opencode-lsp.util')

local M = {}

---Returns the diagnostics of all servers and linters on the lines of a range.
---@param client vim.lsp.Client
---@param buf integer
---@param range lsp.Range
---@return lsp.Diagnostic[]
function M.within(client, buf, range)
  local found = {}
  for _, item in ipairs(vim.diagnostic.get(buf)) do
    local last = item.end_lnum or item.lnum
    if item.lnum <= range['end'].line and last >= range.start.line then
      found[#found + 1] = {
        range = {
          start = util.position(client, buf, item.lnum, item.col),
          ['end'] = util.position(client, buf, last, item.end_col or item.col),
        },
        severity = item.severity,
        message = item.message,
        source = item.source,
        code = item.code,
      }
    end
  end
  return found
end

---@type table<vim.lsp.Client, true>
local attached = setmetatable({}, { __mode = 'k' })

---Changes this client alone: other servers' requests and diagnostics stay as they are.
---@param client vim.lsp.Client
function M.attach(client)
  if attached[client] then
    return
  end
  attached[client] = true
  local request = client.request
  ---@diagnostic disable-next-line: duplicate-set-field
  client.request = function(self, method, params, handler, buf)
    if method == 'textDocument/codeAction' then
      params = vim.deepcopy(params) --[[@as lsp.CodeActionParams]]
      params.context.diagnostics = M.within(self, vim.uri_to_bufnr(params.textDocument.uri), params.range)
    end
    return request(self, method, params, handler, buf)
  end
end

return M
