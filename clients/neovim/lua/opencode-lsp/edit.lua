-- workspace/applyEdit. Neovim's own handler reports an edit that it skipped as
-- applied, and makes one undo step of an edit and the typing around it.
local util = require('opencode-lsp.util')

local M = {}

---@param client vim.lsp.Client
---@param buf integer
---@param version? integer|vim.NIL
---@return boolean
local function is_stale(client, buf, version)
  if not vim.lsp.buf_is_attached(buf, client.id) or type(version) ~= 'number' then
    return vim.bo[buf].modified -- the edit was made for the file on disk
  end
  -- A buffer goes from version 0 to its 'changedtick', which is above 1, and the server sends 1 for 0.
  return math.max(vim.lsp.util.buf_versions[buf], 1) ~= math.max(version, 1)
end

---See :help undo-close-block.
---@param buffers integer[]
local function close_undo_blocks(buffers)
  for _, buf in ipairs(buffers) do
    if vim.api.nvim_buf_is_loaded(buf) then
      vim.bo[buf].undolevels = vim.bo[buf].undolevels
    end
  end
end

---@param params lsp.ApplyWorkspaceEditParams
---@param client vim.lsp.Client
---@return lsp.ApplyWorkspaceEditResult
function M.apply(params, client)
  local buffers = {}
  for _, change in ipairs(params.edit.documentChanges or {}) do
    local document = change.textDocument
    local buf = document and util.loaded_buffer(document.uri)
    if buf and is_stale(client, buf, document.version) then
      util.flush(client)
      return { applied = false, failureReason = 'the buffer has changed' }
    end
    buffers[#buffers + 1] = buf
  end
  close_undo_blocks(buffers)
  local applied, reason = pcall(vim.lsp.util.apply_workspace_edit, params.edit, client.offset_encoding)
  close_undo_blocks(buffers)
  util.flush(client) -- or the server would see only the first part of the edit
  return { applied = applied, failureReason = reason }
end

return M
