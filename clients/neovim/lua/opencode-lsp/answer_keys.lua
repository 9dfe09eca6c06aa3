-- g1, g2 and so on answer the question in the corner, for as long as it is there.
local util = require('opencode-lsp.util')

local M = {}

local mapped = {} ---@type string[]

---Returns the key of an option, unless it is the user's or, as g8 is, Neovim's.
---@param number integer
---@return string?
local function key(number)
  local keys = 'g' .. number
  return number < 8 and vim.fn.maparg(keys, 'n') == '' and keys or nil
end

---Returns a line for each option, with its key. None of ours may be mapped yet.
---@param options string[]
---@return string[]
function M.legend(options)
  local lines = {}
  for number, option in ipairs(options) do
    lines[number] = ('%s  %s'):format(key(number) or ' ·', (option:gsub('%s+', ' ')))
  end
  return lines
end

---@param id string Of the question.
---@param options string[]
function M.map(id, options)
  for number, option in ipairs(options) do
    local keys = key(number)
    if keys then
      mapped[#mapped + 1] = keys
      vim.keymap.set('n', keys, function()
        assert(util.client()):exec_cmd({ title = option, command = util.name .. '.answer', arguments = { { id = id, option = number } } })
      end, { desc = 'OpenCode: ' .. option })
    end
  end
end

function M.unmap()
  for _, keys in ipairs(mapped) do
    pcall(vim.keymap.del, 'n', keys) -- the user may have cleared it
  end
  mapped = {}
end

return M
