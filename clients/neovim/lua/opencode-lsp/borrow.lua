-- Borrows a key in one buffer while something is on offer, and then gives it back as it was.
local M = {}

---@class opencode_lsp.Loan
---@field own table The buffer's own mapping, if it had one.
---@field takers table<string, fun(): boolean> Each reports whether it has dealt with the key.

---@type table<string, opencode_lsp.Loan>
local loans = {}

---@param buf integer
---@param mode string
---@param key string
---@param owner string Where two want the key, the first by name has it.
---@param taker? fun(): boolean Nothing gives the key back.
function M.set(buf, mode, key, owner, taker)
  local id = table.concat({ buf, mode, key }, ' ')
  local loan = loans[id]
  if not vim.api.nvim_buf_is_valid(buf) then
    loans[id] = nil
  elseif taker and not loan then
    local takers = { [owner] = taker }
    vim.api.nvim_buf_call(buf, function()
      loans[id] = { own = vim.fn.maparg(key, mode, false, true), takers = takers }
    end)
    vim.keymap.set(mode, key, function()
      for name, take in vim.spairs(takers) do
        if take() then
          return
        end
        M.set(buf, mode, key, name, nil)
      end
      vim.api.nvim_feedkeys(vim.keycode(key), 'im', false) -- keys came faster than the screen
    end, { buffer = buf, desc = 'OpenCode: act on the suggestion' })
  elseif loan then
    loan.takers[owner] = taker
    if next(loan.takers) then
      return
    end
    loans[id] = nil
    pcall(vim.keymap.del, mode, key, { buffer = buf }) -- the user may have removed it
    if loan.own.buffer == 1 then
      vim.api.nvim_buf_call(buf, function()
        vim.fn.mapset(loan.own)
      end)
    end
  end
end

return M
