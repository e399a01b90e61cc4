//! `--help` and `aptc completions`.

use std::process::Command;

use crate::{aptc, folder_with, support};

fn help(command: &[&str]) -> String {
    aptc(support::repository(), &[command, &["--help"]].concat()).success().unwrap()
}

fn commands_in(help: &str) -> Vec<&str> {
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !name.is_empty() && *name != "help").collect()
}

/// The example of `command` names it, and only options that it has.
fn assert_example(command: &[&str]) {
    let page = help(command);
    let (usage, example) = page.split_once("Example").unwrap_or_else(|| panic!("{command:?} has no example"));
    assert!(example.replace("', '", " ").contains(&format!("aptc {}", command.join(" "))), "{example}");
    let inner = commands_in(usage);
    for option in example.split_whitespace().filter(|word| word.starts_with("--") && inner.is_empty()) {
        assert!(usage.contains(option), "{command:?} has no {option}");
    }
    inner.into_iter().for_each(|name| assert_example(&[command, &[name]].concat()));
}

#[test]
fn each_command_has_an_example() {
    let page = help(&[]);
    let commands = commands_in(&page);
    assert!(["check", "run", "fmt", "lsp"].iter().all(|name| commands.contains(name)));
    for command in commands {
        assert_example(&[command]);
    }
}

#[test]
fn completions_name_each_command() {
    let page = help(&[]);
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = aptc(support::repository(), &["completions", shell]).success().unwrap();
        assert!(commands_in(&page).iter().all(|command| script.contains(command)), "{shell}");
    }
    assert_eq!(aptc(support::repository(), &["completions", "ed"]).status, 2);
}

#[test]
fn bash_completes_commands_options_and_values() {
    let folder =
        folder_with(&[("aptc.bash", &aptc(support::repository(), &["completions", "bash"]).success().unwrap())]);
    let script = r#". ./aptc.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _aptc aptc "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}""#;
    for (typed, expected) in [("aptc fm", "fmt\n"), ("aptc fmt --ch", "--check\n"), ("aptc run --target pt", "ptx\n")] {
        let mut bash = Command::new("bash");
        let outcome =
            support::process::run(bash.current_dir(&folder).args(["-c", script, "bash"]).args(typed.split(' ')));
        assert_eq!(outcome.unwrap().success().unwrap(), expected);
    }
}
