// Starts `aptc lsp`, and starts it again when a setting changes.
"use strict";

const { commands, window, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

async function start(outputChannel) {
  const settings = workspace.getConfiguration("aptc");
  const command = settings.get("path") || "aptc";
  client = new LanguageClient(
    "aptc",
    "aptc",
    { command, args: ["lsp"] },
    {
      documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "aptc" })),
      initializationOptions: { target: settings.get("target") },
      outputChannel,
    },
  );
  try {
    await client.start();
  } catch {
    window.showErrorMessage(`\`${command} lsp\` did not start. Install aptc, or name it in the setting aptc.path.`);
  }
}

async function deactivate() {
  if (client?.isRunning()) {
    await client.stop();
  }
}

function activate(context) {
  const output = window.createOutputChannel("aptc");
  // One restart waits for the one before, so that no server is left running.
  let started = start(output);
  const restart = () => (started = started.then(deactivate).catch(console.error).then(() => start(output)));
  context.subscriptions.push(
    output,
    commands.registerCommand("aptc.restart", restart),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("aptc") && restart()),
  );
  return started;
}

module.exports = { activate, deactivate };
