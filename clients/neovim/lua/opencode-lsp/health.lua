-- :checkhealth opencode-lsp
local util = require('opencode-lsp.util')

local M = {}

function M.check()
  vim.health.start('Neovim')
  local cmd = vim.lsp.config[util.name].cmd
  local program = type(cmd) == 'table' and cmd[1] or util.name
  if vim.fn.executable(program) == 0 then
    return vim.health.error(program .. ' is not on PATH.', 'Run `make install` in its repository, or set `cmd`: see :help opencode-lsp-settings.')
  end
  vim.health.ok('The server is ' .. vim.fn.exepath(program) .. '.')
  if util.client() then
    vim.health.ok('It is running.')
  else
    vim.health.info('It starts when you open a file.')
  end

  vim.health.start('opencode-lsp doctor')
  local doctor = vim.system({ program, 'doctor' }, { text = true }):wait(30000)
  local reports = { ok = vim.health.ok, FAIL = vim.health.error }
  for line in (doctor.stdout .. doctor.stderr):gmatch('[^\r\n]+') do
    local mark, finding = line:match('^(%S*)%s*(.*)$')
    if reports[mark] then
      reports[mark](finding)
    else
      vim.health.info(vim.trim(line))
    end
  end
end

return M
