//! `aptc fmt`. The rules of the layout are tested in src/format.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt as _, symlink};
use std::path::Path;

use aptc_test_macros::test_with;

use crate::{aptc, folder_with, support};

const UNTIDY: &str = "m{const N=1}";
const TIDY: &str = "m {\n    const N = 1\n}\n";
const BROKEN: &str = "m{seq f():Int{return (1}}";

fn read(folder: &tempfile::TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

#[test]
fn check_lists_files_and_changes_none() {
    let folder = folder_with(&[("a.apt", UNTIDY), ("b.apt", TIDY)]);
    let outcome = aptc(&folder, &["fmt", "--check", "a.apt", "b.apt"]);
    assert_eq!((outcome.status, &*outcome.stdout, &*read(&folder, "a.apt")), (1, "a.apt\n", UNTIDY));
    assert_eq!(aptc(&folder, &["fmt", "--check", "b.apt"]).success().unwrap(), "");
}

#[test]
fn a_bad_file_is_untouched_and_the_others_are_formatted() {
    let folder = folder_with(&[
        ("broken.apt", BROKEN),
        ("literal.apt", "m{const N=09}"),
        ("good.apt", "m{include \"absent\" const N=x}"),
    ]);
    fs::write(folder.path().join("latin.apt"), b"m{\n// \xe9\n}").unwrap();
    let outcome = aptc(&folder, &["fmt", "broken.apt", "literal.apt", "absent.apt", "latin.apt", ".", "good.apt"]);
    assert_eq!(outcome.status, 1);
    for message in
        ["broken.apt:1:24", "literal.apt:1:11", "cannot read absent.apt", "line 2 is not UTF-8", "cannot read ."]
    {
        assert!(outcome.stderr.contains(message), "{}", outcome.stderr);
    }
    assert_eq!([read(&folder, "broken.apt"), read(&folder, "literal.apt")], [BROKEN, "m{const N=09}"]);
    assert_eq!(read(&folder, "good.apt"), "m {\n    include \"absent\"\n    const N = x\n}\n");
}

#[test]
fn links_permissions_and_the_byte_order_mark_stay() {
    let folder = folder_with(&[("a.apt", &format!("\u{feff}{UNTIDY}\r\n")), ("locked.apt", UNTIDY)]);
    let path = |name| folder.path().join(name);
    symlink("a.apt", path("link.apt")).unwrap();
    fs::set_permissions(path("a.apt"), Permissions::from_mode(0o640)).unwrap();
    fs::set_permissions(path("locked.apt"), Permissions::from_mode(0o444)).unwrap();
    assert_eq!(aptc(&folder, &["fmt", "link.apt", "locked.apt"]).status, 3);
    assert_eq!(read(&folder, "a.apt"), format!("\u{feff}{}", TIDY.replace('\n', "\r\n")));
    assert_eq!(path("a.apt").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert!(path("link.apt").is_symlink() && read(&folder, "locked.apt") == UNTIDY);
    assert_eq!(support::entries(folder.path()).len(), 3);
}

#[test]
fn a_dash_is_standard_input() {
    let folder = folder_with(&[("a.apt", UNTIDY), ("broken.apt", BROKEN)]);
    for (name, status, expected) in [("a.apt", 0, TIDY), ("broken.apt", 1, "")] {
        let input = File::open(folder.path().join(name)).unwrap();
        let output = support::process::aptc(folder.path()).args(["fmt", "-"]).stdin(input).output().unwrap();
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(status), expected.as_bytes()));
    }
}

/// Formats a copy of each program under `root`. Gives how many parse.
fn assert_meaning_is_kept(root: &Path) -> usize {
    let is_program = |path: &Path| path.extension().is_some_and(|extension| extension == "par" || extension == "apt");
    let paths = walkdir::WalkDir::new(root).into_iter().map(|entry| entry.unwrap().into_path());
    let (folder, mut parsed) = (folder_with(&[]), 0);
    for path in paths.filter(|path| is_program(path)) {
        let before = fs::read_to_string(&path).unwrap();
        fs::write(folder.path().join("m.par"), &before).unwrap();
        let ast = || aptc(&folder, &["dump", "m.par", "--stage", "ast"]);
        let (old, formatted) = (ast(), aptc(&folder, &["fmt", "m.par"]));
        let after = read(&folder, "m.par");
        if ["A101", "A102", "A103", "A104", "A105"].iter().any(|code| old.stderr.contains(&format!("error[{code}]"))) {
            assert_eq!((formatted.status, &after), (1, &before), "{}", path.display());
            continue;
        }
        let visible = |text: &str| text.replace(char::is_whitespace, "");
        assert_eq!(formatted.status, 0, "{}: {}", path.display(), formatted.stderr);
        assert!(old.stdout.starts_with("Module") && ast().stdout == old.stdout, "{}", path.display());
        assert!(visible(&after) == visible(&before), "a comment of {} is lost", path.display());
        assert_eq!(aptc(&folder, &["fmt", "--check", "m.par"]).status, 0, "{}", path.display());
        parsed += 1;
    }
    parsed
}

#[test]
fn the_examples_keep_their_meaning() {
    assert!(assert_meaning_is_kept(&support::repository().join("examples")) > 10);
}

#[test_with(APTC_PPL)]
fn the_programs_of_ppl_keep_their_meaning() {
    let checkout = support::path_in("APTC_PPL");
    let parsed = assert_meaning_is_kept(Path::new(&checkout));
    eprintln!("{parsed} programs parse");
    assert!(parsed > 250);
}
