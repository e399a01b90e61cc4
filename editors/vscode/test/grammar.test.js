// Runs the grammar in the tokenizer that VS Code uses.
"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

const extension = path.join(__dirname, "..");
const repository = path.join(extension, "..", "..");
const read = (...parts) => fs.readFileSync(path.join(...parts), "utf8");

const declared = require("../package.json").contributes.grammars[0];
const wasm = fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm"));
const loaded = new textmate.Registry({
  onigLib: oniguruma.loadWASM(wasm).then(() => oniguruma),
  loadGrammar: async () => textmate.parseRawGrammar(read(extension, declared.path), declared.path),
}).loadGrammar(declared.scopeName);

/** Each token that is not blank as [text, innermost scope], and whether a string or comment is left open. */
async function tokenize(text) {
  const grammar = await loaded;
  const tokens = [];
  let state = textmate.INITIAL;
  for (const line of text.split(/\r?\n/)) {
    const result = grammar.tokenizeLine(line, state);
    state = result.ruleStack;
    for (const { startIndex, endIndex, scopes } of result.tokens) {
      tokens.push([line.slice(startIndex, endIndex).trim(), scopes.at(-1).replace(/\.aptc$/, "")]);
    }
  }
  return { tokens: tokens.filter(([word]) => word), isOpen: state.depth > 1 };
}

async function expectScopes(text, expected) {
  const { tokens } = await tokenize(text);
  for (const [word, scope] of Object.entries(expected)) {
    assert.equal(tokens.find(([own]) => own === word)?.[1], scope, `${word} in ${text}`);
  }
}

test("declarations and calls", async () => {
  await expectScopes("export seq step([[Float]] grid) : Void { const N = 2 grid = blur<<<N>>>(sqrt(INDEX0)) }", {
    export: "storage.modifier",
    seq: "storage.type.function",
    step: "entity.name.function",
    Float: "support.type",
    grid: "variable.other",
    N: "variable.other.constant",
    blur: "entity.name.function.call",
    "<<<": "keyword.operator.pattern",
    ">>>": "keyword.operator.pattern",
    sqrt: "support.function",
    INDEX0: "variable.language",
  });
});

test("words that are keywords only in places", async () => {
  await expectScopes("scan sums([Int] a)", { scan: "storage.type.function", sums: "entity.name.function" });
  const name = "variable.other";
  await expectScopes("scan = export + max + format + x1", { scan: name, export: name, max: name, format: name, x1: name });
});

test("generics, sized types and inout", async () => {
  await expectScopes("scan sums<S, T>(inout Complex[n] a, inout [ComplexFloat] b)", {
    scan: "storage.type.function",
    sums: "entity.name.function",
    "<": "punctuation.definition.typeparameters",
    T: "entity.name.type.parameter",
    inout: "storage.modifier",
    Complex: "support.type",
    ComplexFloat: "support.type",
    n: "variable.other",
  });
  await expectScopes("inout[N] = inout in A", { inout: "variable.other" });
});

test("array expressions", async () => {
  const sign = "keyword.operator";
  await expectScopes("b @= [for i in 0:n => a[1:, newaxis] @ x ** PI]", {
    "@=": sign,
    ":": sign,
    "=>": sign,
    "@": sign,
    "**": sign,
    newaxis: "support.constant",
    PI: "support.constant",
  });
});

test("formats", async () => {
  const format = "constant.other.placeholder";
  await expectScopes("print({x:10.2e} {a[0]: d} {c ? y : e})", { ":10.2e": format, ": d": format, e: "variable.other" });
});

test("every function of the standard library", async () => {
  const folder = path.join(repository, "library");
  const text = fs.readdirSync(folder).filter((name) => name.endsWith(".apt")).map((name) => read(folder, name)).join("");
  const functions = text.match(/(?<=^ +seq )[A-Za-z]\w*/gm);
  assert.ok(functions.length > 50);
  for (const name of [...functions, "assert", "log1p", "fma"]) {
    await expectScopes(`${name}(x)`, { [name]: "support.function" });
  }
});

test("numbers", async () => {
  for (const number of ["42", "42L", "0xff", "0b101", "1_000", "2.5", "7.", ".5", "1e-3", "3.e-9", "2d", "0.25f", "2i", "1.5fi"]) {
    await expectScopes(`x=${number}+y`, { [number]: "constant.numeric" });
  }
});

test("strings and comments hide what is in them", async () => {
  await expectScopes(String.raw`print("if // é\"" {'\q'} {n}) // "var"`, {
    '"': "string.quoted.double",
    "if // é": "string.quoted.double",
    '\\"': "constant.character.escape",
    "\\q": "invalid.illegal.escape",
    n: "variable.other",
    '// "var"': "comment.line.double-slash",
  });
  await expectScopes("/* /*\r\nwhile\r\n*/ if", { while: "comment.block", if: "keyword.control" });
  await expectScopes('x = "open\nreturn', { return: "keyword.control" });
});

test("every reserved word and predefined function of the manual", async () => {
  const manual = read(repository, "docs", "language.md");
  const reserved = manual.match(/reserved:\s*```text([^`]*)/)[1];
  const { tokens } = await tokenize(reserved.replace("const", "const;"));
  assert.ok(tokens.length > 20);
  tokens.forEach(([word, scope]) => assert.match(scope, /^(keyword|storage|constant|punctuation)/, word));

  const rows = manual.split("## Predefined functions")[1].split("##")[0].match(/^\| `[^|]*/gm);
  const functions = rows.join(" ").replace(/\([^)]*\)/g, "").match(/\w+/g);
  assert.ok(functions.length > 30);
  for (const name of functions) {
    await expectScopes(`${name}(x)`, { [name]: "support.function" });
  }
});

test("in the examples, all but brackets has a scope", async () => {
  const folders = ["examples", "library", "tests/programs/arrays"].map((name) => path.join(repository, name));
  const files = folders.flatMap((folder) => fs.readdirSync(folder).map((name) => path.join(folder, name)));
  for (const file of files.filter((name) => name.endsWith(".apt"))) {
    const { tokens, isOpen } = await tokenize(read(file));
    const stray = ([word, scope]) => scope.startsWith("invalid") || (scope === "source" && /[^\s()[\]{}]/.test(word));
    assert.deepEqual([tokens.filter(stray), isOpen], [[], false], file);
  }
});
