-- The keys of review. They are mapped only while there is something to review, and never over the user's own.
local util = require('opencode-lsp.util')

local M = {}

local on_hunk = { ['<CR>'] = 'keep', ['<BS>'] = 'revert' }
local anywhere = { [']o'] = 'next', ['[o'] = 'previous' }

---@param buf integer
---@param key string
---@return string? desc '' for another's mapping, and nil for none
local function mapped(buf, key)
  return vim.api.nvim_buf_call(buf, function()
    local map = vim.fn.maparg(key, 'n', false, true)
    return map.desc or (next(map) or vim.fn.mapcheck(key, 'n') ~= '') and '' or nil
  end)
end

---Returns whether a key keeps or reverts the hunk at the cursor in a buffer.
---@param buf integer
---@param key string
---@return boolean
function M.has(buf, key)
  return mapped(buf, key) == 'OpenCode: ' .. on_hunk[key]
end

---Maps or unmaps the keys that act on a hunk. Away from one, they do what they always do.
---@param buf integer
---@param wanted boolean
---@param argument fun(): table? Of the hunk at the cursor.
function M.offer(buf, wanted, argument)
  if not util.enabled('keys') or wanted == (vim.b[buf].opencode_lsp_keys or false) then
    return
  end
  vim.b[buf].opencode_lsp_keys = wanted
  for key, command in pairs(on_hunk) do
    if not wanted and M.has(buf, key) then
      vim.keymap.del('n', key, { buffer = buf })
    elseif wanted and not mapped(buf, key) then
      vim.keymap.set('n', key, function()
        local hunk = vim.v.count == 0 and argument()
        if not hunk then
          return key
        end
        vim.schedule(function()
          require('opencode-lsp').run(command, { argument = hunk })
        end)
        return ''
      end, { buffer = buf, expr = true, desc = 'OpenCode: ' .. command })
    end
  end
  for key, command in pairs(wanted and anywhere or {}) do
    if not mapped(buf, key) then
      vim.keymap.set('n', key, ('<Cmd>OpenCode %s<CR>'):format(command), { desc = 'OpenCode: ' .. command })
    end
  end
end

return M
