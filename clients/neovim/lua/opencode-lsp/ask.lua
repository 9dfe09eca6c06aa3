-- The server's questions and messages, kept out of the way of typing.
local util = require('opencode-lsp.util')

local M = {}

---@class opencode_lsp.Question
---@field message string
---@field options? string[]
---@field multiple? boolean
---@field freeText? boolean
---@field secret? boolean
---@field unprompted? boolean

---@alias opencode_lsp.Reply fun(answer: string[]?)

---Most pickers take a prompt of one line only.
---@param question opencode_lsp.Question
---@return string
local function prompt(question)
  return (vim.trim(question.message):gsub('%s*\n%s*', ' ↵ '))
end

---@param question opencode_lsp.Question
---@param chosen string[]
---@param reply opencode_lsp.Reply
local function input(question, chosen, reply)
  if question.secret then
    -- vim.ui.input() would show it, and keep it in the history that ShaDa saves.
    local typed, text = pcall(vim.fn.inputsecret, prompt(question) .. ' ')
    vim.cmd.redraw()
    return reply(typed and text ~= '' and { text } or nil)
  end
  vim.ui.input({ prompt = prompt(question) .. ' ' }, function(text)
    reply(text and text ~= '' and vim.list_extend(chosen, { text }) or nil)
  end)
end

---vim.ui.select() picks one item, so it is shown again for each further one.
---@param question opencode_lsp.Question
---@param chosen string[]
---@param reply opencode_lsp.Reply
local function pick(question, chosen, reply)
  local items = {} ---@type { label: string, run: fun() }[]
  for _, option in ipairs(util.value(question.options) or {}) do
    if not vim.list_contains(chosen, option) then
      items[#items + 1] = {
        label = option,
        run = function()
          chosen[#chosen + 1] = option
          if question.multiple then
            return pick(question, chosen, reply)
          end
          reply(chosen)
        end,
      }
    end
  end
  if #items + #chosen == 0 then
    return input(question, chosen, reply)
  end
  if question.freeText then
    items[#items + 1] = {
      label = 'Type an answer…',
      run = function()
        input(question, chosen, reply)
      end,
    }
  end
  if #chosen > 0 then
    items[#items + 1] = {
      label = 'Done: ' .. table.concat(chosen, ', '),
      run = function()
        reply(chosen)
      end,
    }
  end
  vim.ui.select(items, {
    prompt = prompt(question),
    kind = util.name,
    format_item = function(item)
      return item.label
    end,
  }, function(item)
    vim.cmd.redraw()
    if item then
      return item.run()
    end
    reply(nil)
  end)
end

---A question from a running task opens no prompt, which would take the user's
---next keys for an answer. It stays open in the server until they ask for it.
---@async
---@param question opencode_lsp.Question
---@return string[]?
function M.ask(question)
  if question.unprompted then
    return nil -- the status shows it
  end
  local request = coroutine.running()
  vim.schedule(function()
    util.when_idle(function()
      pick(question, {}, function(answer)
        vim.api.nvim_echo({ { '' } }, false, {})
        vim.cmd.redraw() -- or what is left of the prompt would ask for a key
        coroutine.resume(request, answer)
      end)
    end)
  end)
  return coroutine.yield()
end

---Neovim's own vim.notify() asks for a key after a long message, and after two at once. So there the
---command line gets only a first line that fits, :messages has it all, and the corner shows what is more.
---@param message string
---@param level integer
local function notify(message, level)
  if not debug.getinfo(vim.notify, 'S').source:find('vim/_[%w/]*editor') then
    return vim.notify(message, level, { title = 'OpenCode' }) -- a plugin makes its own room
  end
  local first, group = message:match('[^\n]*'), ({ [vim.log.levels.ERROR] = 'ErrorMsg', [vim.log.levels.WARN] = 'WarningMsg' })[level]
  for _, row in ipairs(util.wrap(vim.split(message, '\n+'), vim.v.echospace)) do
    vim.cmd.redraw()
    vim.api.nvim_echo({ { row, group } }, true, {})
  end
  vim.cmd.redraw()
  local line = vim.fn.strdisplaywidth(first) <= vim.v.echospace and first or ''
  vim.api.nvim_echo({ { line, group } }, false, {})
  if line ~= message then
    require('opencode-lsp.status').show(message)
  end
end

---A message waits for Normal mode.
---@param params lsp.ShowMessageParams
function M.tell(params)
  local levels = { vim.log.levels.ERROR, vim.log.levels.WARN }
  util.when_idle(function()
    notify(params.message, levels[params.type] or vim.log.levels.INFO)
  end)
end

return M
