-- Godwit for Neovim 0.7 and later. Copy this file to ~/.config/nvim/plugin/.
local client

vim.api.nvim_create_autocmd({ "BufRead", "BufNewFile" }, {
  pattern = "*.gw",
  callback = function(event)
    local options = vim.bo[event.buf]
    options.filetype = "godwit"
    options.commentstring = "# %s"
    options.expandtab = true
    options.shiftwidth = 4
    options.omnifunc = "v:lua.vim.lsp.omnifunc"
    local server = { name = "godwit", cmd = { "godwit", "lsp" } }
    if vim.lsp.start then
      vim.lsp.start(server, { bufnr = event.buf })
    else
      client = client or vim.lsp.start_client(server)
      vim.lsp.buf_attach_client(event.buf, client)
    end
  end,
})

-- With the plugin nvim-dap, :lua require("dap").continue() debugs the current file.
local has_dap, dap = pcall(require, "dap")
if has_dap then
  dap.adapters.godwit = { type = "executable", command = "godwit", args = { "dap" } }
  dap.configurations.godwit = { { type = "godwit", request = "launch", name = "This file", program = "${file}" } }
end
