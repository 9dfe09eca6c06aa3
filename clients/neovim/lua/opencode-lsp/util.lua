local M = { name = 'opencode-lsp' }

---@return vim.lsp.Client?
function M.client()
  return vim.lsp.get_clients({ name = M.name })[1]
end

---@param option 'lenses'|'progress'|'tab'|'keys'
---@return boolean
function M.enabled(option)
  return (vim.g.opencode_lsp or {})[option] ~= false
end

---JSON's null is vim.NIL, which is true.
---@generic T
---@param value T
---@return T?
function M.value(value)
  return value ~= vim.NIL and value or nil
end

---Unlike vim.uri_to_bufnr(), this creates no buffer.
---@param uri string
---@return integer?
function M.loaded_buffer(uri)
  return vim.fn.bufloaded(vim.uri_to_fname(uri)) == 1 and vim.uri_to_bufnr(uri) or nil
end

---@param client vim.lsp.Client
---@param buf integer
---@param row integer from 0
---@param byte integer from 0
---@return lsp.Position
function M.position(client, buf, row, byte)
  local line = vim.api.nvim_buf_get_lines(buf, row, row + 1, false)[1] or ''
  return { line = row, character = vim.str_utfindex(line, client.offset_encoding, byte, false) }
end

---Sends the changes that Neovim is holding back, which it does for up to 150 ms.
---@param client vim.lsp.Client
function M.flush(client)
  for buf in pairs(client.attached_buffers) do
    require('vim.lsp._changetracking').flush(client, buf)
    require('opencode-lsp.resync').report(buf)
  end
end

---Calls fn now or, if the user is typing or in the middle of a command, when they are done.
---@param fn fun()
function M.when_idle(fn)
  if vim.fn.mode(1) == 'n' and vim.fn.getcmdwintype() == '' then
    return fn()
  end
  vim.api.nvim_create_autocmd({ 'ModeChanged', 'CmdwinLeave' }, {
    group = vim.api.nvim_create_augroup('opencode-lsp.idle.' .. tostring(fn), {}),
    callback = function(event)
      vim.api.nvim_del_augroup_by_id(event.group)
      vim.schedule(function()
        M.when_idle(fn)
      end)
    end,
  })
end

---Breaks lines at spaces, and a word only if it is wider than a row. 'linebreak' would also break at the dot in "$0.02".
---@param lines string[]
---@param width integer
---@return string[]
function M.wrap(lines, width)
  local rows = {} ---@type string[]
  for _, line in ipairs(lines) do
    table.insert(rows, '')
    for space, word in line:gmatch('(%s*)(%S+)') do
      if vim.fn.strdisplaywidth(rows[#rows] .. space .. word) <= width then
        rows[#rows] = rows[#rows] .. space .. word
      else
        rows[#rows] = rows[#rows] ~= '' and rows[#rows] or nil
        repeat
          local head = vim.fn.matchstr(word, ([[^.\%%(.*\%%<%dv\)\=]]):format(width + 2))
          rows[#rows + 1], word = head, word:sub(#head + 1)
        until word == ''
      end
    end
  end
  return rows
end

---Returns a read-only buffer that is no file, and so never blocks :qa.
---@param name string
---@return integer
function M.scratch(name)
  local buf = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buf, ('opencode://%d/%s'):format(buf, name))
  vim.bo[buf].modifiable = false
  vim.bo[buf].modeline = false
  vim.bo[buf].undolevels = -1
  return buf
end

---Appends text to a scratch buffer.
---@param buf integer
---@param text string
---@param replace? boolean
function M.write(buf, text, replace)
  local lines = vim.split(text, '\r?\n')
  vim.bo[buf].modifiable = true
  if replace then
    vim.api.nvim_buf_set_lines(buf, 0, -1, true, lines)
  else
    vim.api.nvim_buf_set_text(buf, -1, -1, -1, -1, lines)
  end
  vim.bo[buf].modifiable = false
end

return M
