//! The settings in editors/, in the real programs. scripts/test installs those, and names them in the environment.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use aptc_test_macros::test_with;

use crate::folder_with;
use crate::support::{entries, process, repository};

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

/// Runs tree-sitter in `folder`, which also takes the parser that it compiles.
fn tree_sitter(folder: &Path, arguments: &[&str]) -> String {
    let mut command = tool("APTC_TREE_SITTER");
    command.env("XDG_CONFIG_HOME", folder).env("TREE_SITTER_LIBDIR", folder);
    succeed(command.current_dir(folder).args(arguments))
}

/// What the highlight queries capture in `text`, each as its spelling, a blank and its scope.
fn captures(folder: &Path, text: &str) -> Vec<String> {
    fs::write(folder.join("sample.apt"), text).unwrap();
    tree_sitter(folder, &["parse", "--quiet", "sample.apt"]);
    let listing = tree_sitter(folder, &["query", "--captures", "highlights.scm", "sample.apt"]);
    // A line reads: pattern: 4, capture: 4 - constant.numeric, start: (0, 0), end: (0, 2), text: `2i`
    let captures = listing.lines().filter_map(|line| {
        let scope = line.split_once(" - ")?.1.split_once(',')?.0;
        let spelling = line.split_once('`')?.1.strip_suffix('`')?;
        Some(format!("{spelling} {scope}"))
    });
    captures.collect()
}

#[test_with(APTC_TREE_SITTER)]
fn the_tree_sitter_grammar_colours_programs() {
    // Not `folder_with`, since tree-sitter cannot load a grammar whose path has a `#`.
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    fs::write(folder.join("grammar.js"), include_str!("../../editors/helix/grammar.js")).unwrap();
    fs::write(folder.join("highlights.scm"), include_str!("../../editors/helix/queries/highlights.scm")).unwrap();
    tree_sitter(folder, &["generate", "--abi", "14"]);

    for programs in ["examples", "library", "tests/programs/arrays"] {
        let paths = entries(&repository().join(programs));
        let mut arguments = vec!["parse"];
        arguments.extend(paths.iter().map(|path| path.to_str().unwrap()).filter(|path| path.ends_with(".apt")));
        let trees = tree_sitter(folder, &arguments);
        assert!(trees.contains("(function") && !trees.contains("(ERROR") && !trees.contains("(stray"), "{programs}");
    }

    let samples = [
        (
            "export seq f(inout [Float] a)",
            "export keyword.storage.modifier, inout keyword.storage.modifier, f function",
        ),
        ("scan sums<T>(T x)", "scan keyword.function, sums function"),
        ("const N = 2i * PI // if", "N constant, 2i constant.numeric, PI constant.builtin, // if comment"),
        ("blur<<<>>>(INDEX0)", "blur function, <<< operator, >>> operator, INDEX0 variable.builtin"),
        ("[for i in 0:9 => a @ b ** 2]", "9 constant.numeric, => operator, @ operator, ** operator"),
        ("print(\"//\" {x:.3f} {c ? y : e})", "\"//\" string, :.3f string.special, : operator"),
        (") ] f(x, \"open\nwhile {", "f function, \"open string, while keyword.control"),
    ];
    for (text, expected) in samples {
        let found = captures(folder, text);
        assert!(expected.split(", ").all(|capture| found.contains(&capture.to_owned())), "{text}: {found:?}");
    }
    assert_eq!(captures(folder, "scan = export + inout * format"), ["= operator", "+ operator", "* operator"]);

    let manual = include_str!("../../docs/language.md");
    let reserved = manual.split_once("reserved:").unwrap().1.split("```").nth(1).unwrap().trim_start_matches("text");
    let neovim = include_str!("../../editors/neovim/syntax/aptc.vim");
    let types: String = neovim.lines().filter_map(|line| line.strip_prefix("syntax keyword aptcType")).collect();
    for text in [reserved, types.as_str()] {
        let words: Vec<&str> = text.split_whitespace().collect();
        let found = captures(folder, &words.join(","));
        let coloured = found.iter().filter(|capture| capture.contains(" keyword") || capture.contains(".builtin"));
        assert!(words.len() > 10 && coloured.count() == words.len(), "{text}: {found:?}");
    }
}
