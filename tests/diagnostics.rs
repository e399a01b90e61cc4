//! What `aptc check` says about mistakes. A `.cases` file holds programs, each after a line `=== name`.

use std::path::Path;
use std::process::{Command, Output};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

fn cases(group: &str) -> Vec<(String, String)> {
    let text = read(format!("tests/diagnostics/{group}.cases"));
    let cases = text.split("=== ").skip(1).map(|case| case.split_once('\n').unwrap());
    cases.map(|(name, source)| (format!("{group}-{name}"), source.to_owned())).collect()
}

fn check(file: &str, source: impl AsRef<[u8]>, options: &[&str]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(file), source).unwrap();
    Command::new(env!("CARGO_BIN_EXE_aptc")).current_dir(&folder).args(["check", file]).args(options).output().unwrap()
}

/// The messages, once the exit status is seen to agree with them.
fn messages(file: &str, source: impl AsRef<[u8]>) -> String {
    let output = check(file, &source, &[]);
    let messages = String::from_utf8(output.stderr).unwrap();
    let has_error = messages.lines().any(|line| line.starts_with("error") || line.contains(": error["));
    let source = String::from_utf8_lossy(source.as_ref());
    assert_eq!(output.status.code(), Some(has_error.into()), "{source}\n{messages}");
    assert!(output.stdout.is_empty());
    messages
}

fn assert_snapshot(name: &str, text: String) {
    insta::with_settings!({ snapshot_path => "../snapshots/diagnostics", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}

fn assert_group(group: &str) {
    for (name, source) in cases(group) {
        assert_snapshot(&name, format!("{source}\n--- messages\n{}", messages("m.apt", &source)));
    }
}

#[test]
fn syntax() {
    assert_group("syntax");
}

#[test]
fn names() {
    assert_group("names");
}

#[test]
fn types() {
    assert_group("types");
}

#[test]
fn arrays() {
    assert_group("arrays");
}

#[test]
fn patterns() {
    assert_group("patterns");
}

#[test]
fn quirks_are_errors_in_apt_and_warnings_in_par() {
    for (name, source) in cases("quirks") {
        let [apt, par] = ["m.apt", "m.par"].map(|file| messages(file, &source));
        assert!(apt.starts_with("error") && par.starts_with("warning") && !par.contains("error"), "{apt}{par}");
        assert_snapshot(&name, format!("{source}\n--- as .apt\n{apt}--- as .par\n{par}"));
    }
}

#[test]
fn stored_plans() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.apt"), "m { seq main() : Void { } }").unwrap();
    let messages = ["aptc plan 1\nsources 0123456789abcdef\nvector-bytes 32\nend\n", "aptc plan 1\n"].map(|plan| {
        std::fs::write(folder.path().join("m.apt.plan"), plan).unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_aptc")).current_dir(&folder).args(["run", "m.apt"]).output();
        String::from_utf8(output.unwrap().stderr).unwrap()
    });
    assert_snapshot("stored_plans", messages.concat());
}

#[test]
fn json() {
    let source = "m {\n  var String s = \"größe\"  var Int s = 1\n  var Int n = n\n}\n";
    let output = check("m.apt", source, &["--message-format", "json"]);
    assert_eq!((output.status.code(), output.stderr.len()), (Some(1), 0));
    assert_snapshot("json", format!("{source}\n--- messages\n{}", String::from_utf8(output.stdout).unwrap()));
}

#[test]
fn every_code_has_a_snapshot_and_is_documented() {
    let files = std::fs::read_dir(Path::new(ROOT).join("snapshots/diagnostics")).unwrap();
    let snapshots: String = files.map(|file| read(file.unwrap().path())).collect();
    let (definitions, documentation) = (read("src/diagnostic/code.rs"), read("docs/diagnostics.md"));
    let codes: Vec<_> = definitions.split('"').skip(1).step_by(2).collect();
    assert!(codes.len() > 40);
    for code in codes {
        assert!(snapshots.contains(&format!("[{code}]")), "{code} has no snapshot");
        assert!(documentation.contains(&format!("| {code} |")), "{code} is not documented");
    }
}

#[test]
fn source_as_other_editors_save_it() {
    let source = read("tests/dumps/patterns.apt");
    let with_byte_order_mark = format!("\u{feff}{source}");
    let [windows, old_mac, pasted] =
        [("\n", "\r\n"), ("\n", "\r"), ("  ", "\u{a0}")].map(|(a, b)| source.replace(a, b));
    for variant in [with_byte_order_mark, windows, old_mac, pasted] {
        assert_eq!(messages("m.apt", variant), "");
    }
    assert!(messages("m.apt", b"m {\n// gr\xf6\xdfe\n}").contains("line 2 is not UTF-8"));
}

/// `check` verifies the APT of whatever it accepts, so this also finds programs that are lowered wrongly.
#[test]
fn mutated_programs_get_a_verdict() {
    let mut state = 1_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let sources = ["patterns", "control"].map(|name| read(format!("tests/dumps/{name}.apt")));
    let is_word = |token: &str| token.starts_with(char::is_alphanumeric);
    let (rounds, mut accepted) = (400, 0);
    for round in 0..rounds {
        let pieces = sources[round % 2].split_inclusive(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let halves = pieces.flat_map(|piece| <[_; 2]>::from(piece.split_at(piece.len() - 1)));
        let mut tokens: Vec<_> = halves.filter(|token| !token.is_empty()).collect();
        let at = below(tokens.len());
        let alike: Vec<_> = tokens.iter().copied().filter(|&other| is_word(other) == is_word(tokens[at])).collect();
        tokens[at] = if below(5) == 0 { "" } else { alike[below(alike.len())] };
        accepted += usize::from(!messages(["m.apt", "m.par"][below(2)], tokens.concat()).contains("error"));
    }
    assert!((rounds / 10..rounds * 9 / 10).contains(&accepted), "{accepted} accepted: the mutations test too little");
}
