-- Edits plate.apt, which has CRLF, through Neovim's own client and editors/neovim. Neovim does the conversions
-- between its byte columns and the protocol's, and applies the edits.

local function same(found, expected)
  assert(vim.deep_equal(found, expected), "expected " .. vim.inspect(expected) .. ", found " .. vim.inspect(found))
end

local function wait_for(what, condition)
  assert(vim.wait(60000, condition, 10), "still waiting for " .. what)
end

local function line(number, buffer)
  return vim.api.nvim_buf_get_lines(buffer or 0, number - 1, number, true)[1]
end

local function go_to(number, text)
  vim.api.nvim_win_set_cursor(0, { number, assert(line(number):find(text, 1, true), text) - 1 })
end

local function replace(number, old, new)
  local first, last = assert(line(number):find(old, 1, true))
  vim.api.nvim_buf_set_text(0, number - 1, first - 1, number - 1, last, { new })
end

local function ask(method, more)
  local parameters = vim.tbl_extend("force", vim.lsp.util.make_position_params(0, "utf-16"), more or {})
  local _, answer = next(assert(vim.lsp.buf_request_sync(0, "textDocument/" .. method, parameters, 60000)))
  return assert(answer.result, method .. ": " .. vim.inspect(answer))
end

local function wait_for_diagnostics(buffer, count)
  wait_for(count .. " diagnostics", function()
    return #vim.diagnostic.get(buffer) == count
  end)
  return vim.diagnostic.get(buffer)
end

local function test()
  vim.g.aptc_command = vim.env.APTC
  vim.cmd("edit plate.apt")
  local plate = vim.api.nvim_get_current_buf()
  same({ vim.bo.filetype, vim.bo.fileformat }, { "aptc", "dos" })
  same(vim.fn.synIDattr(vim.fn.synID(6, 5, true), "name"), "aptcDeclaration")

  -- A mistake after wide characters is marked where it is, and its quick fix mends it.
  local call = line(15)
  replace(15, "cells", "cels")
  local mistake = wait_for_diagnostics(plate, 1)[1]
  same({ mistake.lnum + 1, line(15):sub(mistake.col + 1, mistake.end_col) }, { 15, "cels" })
  go_to(15, "cels")
  local here = vim.lsp.util.make_range_params(0, "utf-16").range
  vim.lsp.util.apply_workspace_edit(ask("codeAction", { range = here, context = { diagnostics = {} } })[1].edit, "utf-16")
  same(line(15), call)
  wait_for_diagnostics(plate, 0)

  go_to(15, "blur")
  assert(ask("hover").contents.value:find("INDEX0 = 1 to 7, INDEX1 = 0 to 5", 1, true))
  go_to(15, "halve")
  same(ask("signatureHelp").activeParameter, 1)
  go_to(15, "cells")
  same(ask("completion")[1].label, "next")
  same(#ask("references", { context = { includeDeclaration = true } }), 3)
  same(ask("documentSymbol")[1].name, "blur")
  assert(#ask("semanticTokens/full").data > 500)

  go_to(15, "halve")
  vim.lsp.buf.definition()
  wait_for("the jump", function()
    return vim.api.nvim_get_current_buf() ~= plate
  end)
  local shared = vim.api.nvim_get_current_buf()
  same({ vim.fn.expand("%:t"), vim.fn.line("."), vim.fn.expand("<cword>") }, { "shared.apt", 3, "halve" })

  -- An unsaved change to the included file shows in the other buffer.
  replace(2, "SIDE", "EDGE")
  same(wait_for_diagnostics(plate, 1)[1].message, "there is no variable `SIDE` here")
  replace(2, "EDGE", "SIDE")
  wait_for_diagnostics(plate, 0)

  go_to(3, "halve")
  vim.lsp.util.apply_workspace_edit(ask("rename", { newName = "half_of" }), "utf-16")
  same(line(15, plate), (call:gsub("halve", "half_of")))
  same(line(3, shared), "    seq half_of(Float x) : Float { return x / 2 }")

  vim.api.nvim_set_current_buf(plate)
  local loop = line(22)
  replace(22, "{third}) }", "{ third } )}")
  vim.lsp.util.apply_text_edits(ask("formatting", vim.lsp.util.make_formatting_params()), plate, "utf-16")
  same({ line(15), line(23), vim.fn.line("$") }, { "        /* é😀 */", loop, 26 })

  vim.cmd("edit arrays.apt")
  vim.api.nvim_buf_set_lines(0, 0, -1, true, {
    "scan s<T>(inout Complex[n] a) { print({a @ a ** 2i:10.2e} {c ? PI : e} {[for i in 0:n => inout]}) }",
  })
  for text, group in pairs({
    scan = "aptcDeclaration",
    ["inout C"] = "aptcDeclaration",
    Complex = "aptcType",
    ["@"] = "aptcOperator",
    ["**"] = "aptcOperator",
    ["=>"] = "aptcOperator",
    ["i:10"] = "aptcNumber",
    [".2e"] = "aptcFormat",
    PI = "aptcConstant",
    [": e"] = "",
    ["inout]"] = "",
  }) do
    same({ text, vim.fn.synIDattr(vim.fn.synID(1, (line(1):find(text, 1, true)), true), "name") }, { text, group })
  end
end

local passed, failure = xpcall(test, debug.traceback)
io.stdout:write(passed and "all passed" or failure, "\n")
vim.cmd(passed and "quitall!" or "cquit")
