-- Once a buffer is edited while it has no server, Neovim never reports its changes
-- again, not even to a server that is started later. That server would work on old text.
local util = require('opencode-lsp.util')

local M = {}

---The 'changedtick' of each buffer's latest edit.
---@type table<integer, integer>
local watched = {}

---Sends the whole text, unless Neovim has reported that version itself.
---@param buf integer
function M.report(buf)
  local client = watched[buf] and vim.lsp.get_clients({ name = util.name, bufnr = buf })[1]
  if client and vim.api.nvim_buf_is_loaded(buf) and vim.lsp.util.buf_versions[buf] < watched[buf] then
    vim.lsp.util.buf_versions[buf] = vim.api.nvim_buf_get_changedtick(buf)
    local eol = ({ dos = '\r\n', mac = '\r' })[vim.bo[buf].fileformat] or '\n'
    client:notify('textDocument/didChange', {
      textDocument = { uri = vim.uri_from_bufnr(buf), version = vim.lsp.util.buf_versions[buf] },
      contentChanges = { { text = table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, true), eol) .. (vim.bo[buf].eol and eol or '') } },
    })
  end
end

---Looks after a buffer that has lost the server.
---@param buf integer
function M.watch(buf)
  if not watched[buf] then
    watched[buf] = vim.api.nvim_buf_attach(buf, false, {
      on_lines = function(_, _, tick)
        watched[buf] = tick
        vim.schedule(function()
          M.report(buf)
        end)
      end,
      on_reload = function() end, -- or this would be detached
      on_detach = function()
        watched[buf] = nil
      end,
    }) and 0 or nil
  end
end

return M
