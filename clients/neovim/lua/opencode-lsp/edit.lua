-- workspace/applyEdit. Neovim's own handler reports an edit that it skipped as
-- applied, makes one undo step of an edit and the typing around it, and drops each CR.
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

---In a file with mixed line ends, a CR is a character of its line.
---@param edits lsp.TextEdit[] in order
---@param buf integer
---@param encoding 'utf-8'|'utf-16'|'utf-32'
local function apply_with_cr(edits, buf, encoding)
  ---@param position lsp.Position
  local function byte(position)
    local line = vim.api.nvim_buf_get_lines(buf, position.line, position.line + 1, true)[1]
    return vim.str_byteindex(line, encoding, position.character, false)
  end
  for edit in vim.iter(edits):rev() do
    local from, to = edit.range.start, edit.range['end']
    vim.api.nvim_buf_set_text(buf, from.line, byte(from), to.line, byte(to), vim.split(edit.newText, '\n'))
  end
end

---@param edit lsp.WorkspaceEdit of one file
---@param buf? integer
---@param encoding 'utf-8'|'utf-16'|'utf-32'
local function apply(edit, buf, encoding)
  local edits = vim.tbl_get(edit, 'documentChanges', 1, 'edits') or {}
  local has_cr = vim.iter(edits):any(function(e)
    return e.newText:find('\r') ~= nil
  end)
  if buf and has_cr and vim.bo[buf].fileformat == 'unix' then
    return apply_with_cr(edits, buf, encoding)
  end
  vim.lsp.util.apply_workspace_edit(edit, encoding)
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
  local applied, reason = pcall(apply, params.edit, buffers[1], client.offset_encoding)
  close_undo_blocks(buffers)
  util.flush(client) -- or the server would see only the first part of the edit
  return { applied = applied, failureReason = reason }
end

return M
