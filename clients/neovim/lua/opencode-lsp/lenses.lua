-- Shows this server's lenses. Neovim's own switch would show every server's, and
-- 0.12 ignores workspace/codeLens/refresh once a buffer has been edited.
local util = require('opencode-lsp.util')

local M = {}

local namespace = vim.api.nvim_create_namespace('opencode-lsp.lenses')

---@param buf integer
---@param lenses lsp.CodeLens[]
local function draw(buf, lenses)
  local rows = {} ---@type table<integer, string[]>
  local keys = { [util.name .. '.keep'] = '<CR>', [util.name .. '.revert'] = '<BS>' }
  for _, lens in ipairs(lenses) do
    local row, title, key = lens.range.start.line, lens.command.title, keys[lens.command.command]
    -- The first hunk's lenses teach the keys.
    if key and vim.tbl_get(lens.command, 'arguments', 1, 'hunk') and require('opencode-lsp.keys').has(buf, key) then
      title, keys[lens.command.command] = title .. ' ' .. key, nil
    end
    rows[row] = vim.list_extend(rows[row] or {}, { title })
  end
  local window = vim.fn.getwininfo(vim.fn.bufwinid(buf))[1] or { width = vim.o.columns, textoff = 0 }
  for row, titles in pairs(rows) do
    -- The window would cut off what does not fit at the end of a line.
    local line, text = vim.fn.getbufoneline(buf, row + 1), table.concat(titles, ' | ')
    local above = vim.b[buf].opencode_lsp ~= nil or row > 0 and vim.fn.strdisplaywidth(line .. '  ' .. text) > window.width - window.textoff
    local chunks = { { (above and line:match('^%s*') or ' ') .. text, 'LspCodeLens' } }
    vim.api.nvim_buf_set_extmark(buf, namespace, row, 0, {
      virt_text = not above and chunks or nil,
      virt_lines = above and { chunks } or nil,
      virt_lines_above = true,
      invalidate = true,
      strict = false,
    })
  end
end

---@param client vim.lsp.Client
---@param buf integer
function M.refresh(client, buf)
  if not util.enabled('lenses') or not vim.lsp.buf_is_attached(buf, client.id) then
    return
  end
  local params = { textDocument = vim.lsp.util.make_text_document_params(buf) }
  client:request('textDocument/codeLens', params, function(err, lenses, ctx)
    if err or not vim.lsp.buf_is_attached(buf, client.id) then
      return
    elseif ctx.version ~= vim.lsp.util.buf_versions[buf] then
      return M.refresh(client, buf)
    end
    vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
    if vim.fn.has('nvim-0.12') == 0 then
      -- In 0.11, vim.lsp.codelens.run() knows only the lenses that this handler has seen.
      vim.lsp.codelens.on_codelens(nil, lenses, ctx) ---@diagnostic disable-line: deprecated
    elseif not vim.lsp.codelens.is_enabled({ bufnr = buf }) then
      draw(buf, lenses or {})
    end
  end, buf)
end

---@param client vim.lsp.Client
function M.refresh_all(_, client)
  if vim.fn.has('nvim-0.12') == 1 then
    vim.lsp.codelens.on_refresh(nil, nil, { method = 'workspace/codeLens/refresh', client_id = client.id }) ---@diagnostic disable-line: invisible
  end
  for buf in pairs(client.attached_buffers) do
    M.refresh(client, buf)
  end
end

---@param client vim.lsp.Client
---@param buf integer
function M.attach(client, buf)
  local group = vim.api.nvim_create_augroup('opencode-lsp.lenses', { clear = false })
  local function update()
    M.refresh(client, buf)
  end
  vim.api.nvim_clear_autocmds({ group = group, buffer = buf })
  vim.api.nvim_create_autocmd({ 'TextChanged', 'InsertLeave', 'BufEnter' }, { group = group, buffer = buf, callback = update })
  vim.api.nvim_create_autocmd('LspDetach', {
    group = group,
    buffer = buf,
    callback = function(event)
      if event.data.client_id == client.id then
        vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
      end
    end,
  })
  vim.schedule(update)
end

return M
