-- Neovim's plugin managers load a repository's root, and the plugin is in clients/neovim.
local here = debug.getinfo(1, 'S').source:sub(2)
local plugin = vim.fs.joinpath(vim.fn.fnamemodify(here, ':p:h:h'), 'clients', 'neovim')
vim.opt.runtimepath:append(plugin)
dofile(vim.fs.joinpath(plugin, 'plugin', 'opencode-lsp.lua'))
