-- Passes the server's questions on to Neovim's other language servers.
local util = require('opencode-lsp.util')

local M = {}

---After an edit, diagnostics are read once they have changed and then rested, or else after the limit.
local rest_ms, limit_ms = 300, 3000

---Returns the other servers of a file or, if it has no buffer, of the open files of its type.
---@param uri string
---@param method? string
---@return vim.lsp.Client[]
local function servers(uri, method)
  local buf = util.loaded_buffer(uri)
  local filetype = not buf and vim.filetype.match({ filename = vim.uri_to_fname(uri) })
  return vim.tbl_filter(function(client)
    return client.name ~= util.name
      and vim.iter(vim.tbl_keys(client.attached_buffers)):any(function(other)
        return other == buf or vim.bo[other].filetype == filetype
      end)
  end, vim.lsp.get_clients({ method = method }))
end

---@param buf integer
---@return lsp.Diagnostic[] # with columns in bytes
local function diagnostics(buf)
  local items = {}
  for _, item in ipairs(vim.diagnostic.get(buf)) do
    if item.source ~= util.name then
      items[#items + 1] = {
        range = {
          start = { line = item.lnum, character = item.col },
          ['end'] = { line = item.end_lnum or item.lnum, character = item.end_col or item.col },
        },
        severity = item.severity,
        code = item.code,
        message = item.message,
      }
    end
  end
  return items
end

---What each buffer had when it was last asked about, which was before the edit.
---@type table<integer, lsp.Diagnostic[]>
local reported = {}

---When the wait for the latest edit began, and that edit: all files share the one limit.
local began, edit = 0, ''

---@param buf integer
local function settle(buf)
  local ticks = vim.iter(vim.api.nvim_list_bufs()):map(function(other)
    return vim.bo[other].buftype == '' and vim.b[other].changedtick or nil
  end):join(' ')
  if ticks ~= edit then
    began, edit = vim.uv.now(), ticks
  end
  local thread, last, changed = coroutine.running(), reported[buf], nil
  while vim.uv.now() < began + limit_ms and not (changed and vim.uv.now() > changed + rest_ms) do
    vim.defer_fn(function()
      coroutine.resume(thread)
    end, 50)
    coroutine.yield()
    local now = vim.api.nvim_buf_is_loaded(buf) and diagnostics(buf) or {}
    if not vim.deep_equal(now, last) then
      last, changed = now, vim.uv.now()
    end
  end
end

---@param uri string
---@param position lsp.Position in UTF-16
---@param encoding 'utf-8'|'utf-16'|'utf-32'
---@return lsp.Position
local function convert(uri, position, encoding)
  local buf, row = util.loaded_buffer(uri), position.line
  local line = buf and vim.api.nvim_buf_get_lines(buf, row, row + 1, false)[1] or vim.fn.readfile(vim.uri_to_fname(uri), '', row + 1)[row + 1] or ''
  return { line = row, character = vim.str_utfindex(line, encoding, vim.str_byteindex(line, 'utf-16', position.character, false), false) }
end

---Runs in a coroutine, as Neovim's handlers of requests do.
---@param request { method: string, params: table, edited: boolean }
---@return { server: string, encoding: string, result: any, error: string? }?
function M.ask(request)
  local params, uri = request.params, request.params.textDocument.uri
  if request.method == 'textDocument/diagnostic' then
    local buf, client = util.loaded_buffer(uri), servers(uri)[1]
    if not buf or not client then
      return nil
    elseif request.edited then
      settle(buf)
    end
    reported[buf] = vim.api.nvim_buf_is_loaded(buf) and diagnostics(buf) or {}
    return { server = client.name, encoding = 'utf-8', result = { items = reported[buf] } }
  end

  -- Nothing else is passed on, so that the server cannot have another one run a command.
  local client = vim.list_contains({
    'textDocument/definition', 'textDocument/references', 'textDocument/hover', 'textDocument/rename', 'textDocument/documentSymbol', 'workspace/symbol',
  }, request.method) and servers(uri, request.method)[1]
  if not client then
    return nil
  end
  params.position = params.position and convert(uri, params.position, client.offset_encoding)
  util.flush(client)
  local thread = coroutine.running()
  local sent = client:request(request.method --[[@as vim.lsp.protocol.Method.ClientToServer.Request]], params, function(err, result)
    vim.schedule(function()
      coroutine.resume(thread, err, result)
    end)
  end, next(client.attached_buffers))
  if not sent then
    return nil
  end
  local err, result = coroutine.yield()
  return { server = client.name, encoding = client.offset_encoding, result = result, error = err and err.message }
end

return M
