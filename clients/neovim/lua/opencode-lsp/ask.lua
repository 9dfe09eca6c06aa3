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
        coroutine.resume(request, answer)
      end)
    end)
  end)
  return coroutine.yield()
end

---Returns whether a message would end in a hit-enter prompt. A plugin that takes over vim.notify() makes its own room.
---@param message string
---@return boolean
local function overflows(message)
  local built_in = debug.getinfo(vim.notify, 'S').source:find('vim/_[%w/]*editor') ~= nil
  return built_in and (message:find('\n') ~= nil or vim.fn.strdisplaywidth(message) > vim.v.echospace)
end

---A message waits for Normal mode. One that the command line has no room for goes to :messages and the corner.
---@param params lsp.ShowMessageParams
function M.tell(params)
  local levels = { vim.log.levels.ERROR, vim.log.levels.WARN }
  util.when_idle(function()
    local long, before = overflows(params.message), vim.o.messagesopt
    if long then
      vim.o.messagesopt = 'wait:0,' .. before:match('history:%d+')
    end
    vim.notify(params.message, levels[params.type] or vim.log.levels.INFO, { title = 'OpenCode' })
    if long then
      vim.cmd.redraw()
      vim.api.nvim_echo({ { '' } }, false, {})
      vim.o.messagesopt = before
      require('opencode-lsp.status').show(params.message)
    end
  end)
end

return M
