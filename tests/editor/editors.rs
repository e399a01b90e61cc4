//! The settings in editors/, in the real programs. scripts/test installs those, and names them in the environment.

use std::env;
use std::process::Command;

use aptc_test_macros::test_with;

use crate::folder_with;
use crate::support::{process, repository};

fn tool(variable: &str) -> Command {
    Command::new(crate::support::path_in(variable))
}

fn succeed(command: &mut Command) -> String {
    let outcome = process::run(command).unwrap();
    assert_eq!(outcome.status, 0, "{}{}", outcome.stdout, outcome.stderr);
    outcome.stdout
}

#[test_with(APTC_NVIM)]
fn neovim_is_served() {
    let mut neovim = tool("APTC_NVIM");
    let plate = include_str!("plate.apt").replace('\n', "\r\n");
    let shared = "shared {\n    const SIDE = 8\n    seq halve(Float x) : Float { return x / 2 }\n}\n";
    let folder = folder_with(&[("plate.apt", &plate), ("shared.apt", shared)]);
    for variable in ["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME"] {
        neovim.env(variable, folder.path().join(".home"));
    }
    neovim.current_dir(&folder).env("APTC", env!("CARGO_BIN_EXE_aptc")).env("REPOSITORY", repository());
    neovim.args([
        "--headless",
        "-n",
        "-i",
        "NONE",
        "--cmd",
        "lua vim.opt.runtimepath:append(vim.env.REPOSITORY .. '/editors/neovim')",
    ]);
    neovim.args(["-c", "lua dofile(vim.env.REPOSITORY .. '/tests/editor/neovim.lua')", "-c", "cquit"]);
    assert_eq!(succeed(&mut neovim), "all passed\n");
}

#[test_with(APTC_NPM)]
fn the_textmate_grammar_colours_programs() {
    let mut npm = tool("APTC_NPM");
    succeed(npm.current_dir(repository().join("editors/vscode")).arg("test"));
}

#[test_with(APTC_NPM)]
fn the_extension_is_packaged_with_all_that_it_loads() {
    let mut npm = tool("APTC_NPM");
    let folder = folder_with(&[]);
    let package = folder.path().join("aptc.vsix");
    succeed(npm.current_dir(repository().join("editors/vscode")).args(["run", "package", "--", "--out"]).arg(&package));
    succeed(Command::new("python3").current_dir(&folder).args(["-m", "zipfile", "--extract", "aptc.vsix", "."]));
    let script = repository().join("editors/vscode/test/package.js");
    succeed(Command::new("node").arg(script).arg(folder.path().join("extension")));
}

#[test_with(APTC_HELIX)]
fn helix_accepts_its_settings() {
    let mut helix = tool("APTC_HELIX");
    let folder = folder_with(&[("helix/languages.toml", include_str!("../../editors/helix/languages.toml"))]);
    let binary = env!("CARGO_BIN_EXE_aptc");
    helix.env("XDG_CONFIG_HOME", folder.path()).env("XDG_CACHE_HOME", folder.path());
    let path = format!("{}:{}", binary.trim_end_matches("/aptc"), env::var("PATH").unwrap());
    assert!(succeed(helix.env("PATH", path).args(["--health", "aptc"])).contains(binary));
}
