-- Buffer settings, and one `aptc lsp` for all buffers. Works from Neovim 0.7 on.
-- `vim.g.aptc_command` names the binary, and `vim.g.aptc_target = "ptx"` makes hovers tell of the GPU's optimiser.

vim.bo.commentstring = "// %s"
vim.bo.comments = "s1:/*,mb:*,ex:*/,://"
vim.bo.expandtab = true
vim.bo.shiftwidth = 4
vim.bo.softtabstop = 4
vim.bo.smartindent = true
vim.bo.omnifunc = "v:lua.vim.lsp.omnifunc"

local command = vim.g.aptc_command or "aptc"
if vim.fn.executable(command) == 0 then
  vim.notify("aptc: `" .. command .. "` is not on the PATH; set vim.g.aptc_command", vim.log.levels.WARN)
  return
end

local config = {
  name = "aptc",
  cmd = { command, "lsp" },
  root_dir = vim.fn.getcwd(),
  init_options = { target = vim.g.aptc_target or "cpu" },
}

if vim.lsp.start then
  vim.lsp.start(config)
else
  if not (vim.g.aptc_client and vim.lsp.get_client_by_id(vim.g.aptc_client)) then
    vim.g.aptc_client = vim.lsp.start_client(config)
  end
  vim.lsp.buf_attach_client(0, vim.g.aptc_client)
end
