// Takes the folder of an unpacked .vsix. Checks that it has the files that its manifest names and the modules that it
// loads, and how it starts the server. VS Code itself is a stand-in, which has every class and records nothing.
"use strict";

const assert = require("node:assert/strict");
const Module = require("node:module");
const path = require("node:path");

const fromPackage = Module.createRequire(path.resolve(process.argv[2], "package.json"));
const { main, contributes } = fromPackage("./package.json");
assert.equal(fromPackage(contributes.grammars[0].path).scopeName, contributes.grammars[0].scopeName);
assert.equal(fromPackage(contributes.languages[0].configuration).comments.lineComment, "//");

const handlers = {};
const vscode = {
  commands: { registerCommand: (name, handler) => (handlers[name] = handler) },
  window: { createOutputChannel() {} },
  workspace: { getConfiguration: () => new Map([["path", "/some where/aptc"]]), onDidChangeConfiguration() {} },
};
const load = Module._load;
Module._load = (name, ...rest) =>
  name === "vscode" ? new Proxy(vscode, { get: (own, key) => own[key] ?? class {} }) : load(name, ...rest);

const events = [];
const library = fromPackage("vscode-languageclient/node");
assert.equal(typeof library.LanguageClient.prototype.start, "function");
library.LanguageClient = class {
  constructor(_id, _name, { command, args }) {
    this.start = async () => events.push([command, ...args]);
    this.stop = async () => events.push("stop");
    this.isRunning = () => true;
  }
};

fromPackage(main)
  .activate({ subscriptions: [] })
  .then(handlers[contributes.commands[0].command])
  .then(() => assert.deepEqual(events, [["/some where/aptc", "lsp"], "stop", ["/some where/aptc", "lsp"]]));
