//! Runs the programs in the documentation.
//!
//! A block fenced as `apt` or `par` is a program, saved as `example.apt` or `example.par`; any further words on the
//! fence are its arguments. If the next block is fenced as `output`, that is what the program prints, followed by its
//! messages. Otherwise it only has to pass `aptc check`. A block fenced as `csv NAME` is a file for later programs.

use std::path::{Path, PathBuf};
use std::process::Command;

struct Block<'a> {
    fence: Vec<&'a str>,
    text: &'a str,
}

fn blocks(page: &str) -> Vec<Block<'_>> {
    let fenced = page.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap_or((block, "")));
    fenced.map(|(fence, text)| Block { fence: fence.split_whitespace().collect(), text }).collect()
}

/// Gives the number of programs on the page.
fn run_page(path: &Path) -> usize {
    let (page, folder) = (std::fs::read_to_string(path).unwrap(), tempfile::tempdir().unwrap());
    let blocks = blocks(&page);
    let mut programs = 0;
    for (position, Block { fence, text }) in blocks.iter().enumerate() {
        let save = |name: &str| std::fs::write(folder.path().join(name), format!("{text}\n")).unwrap();
        match fence[..] {
            ["csv", name] => save(name),
            [extension @ ("apt" | "par"), ref arguments @ ..] => {
                let file = format!("example.{extension}");
                save(&file);
                let expected = blocks.get(position + 1).filter(|next| next.fence == ["output"]);
                let mut command = Command::new(env!("CARGO_BIN_EXE_aptc"));
                match expected {
                    Some(_) => command.args(["run", &file, "--"]).args(arguments),
                    None => command.args(["check", &file]),
                };
                let output = command.current_dir(&folder).output().unwrap();
                let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
                assert_eq!(printed.trim_end(), expected.map_or("", |block| block.text), "{}:\n{text}", path.display());
                assert_eq!(output.status.success(), !printed.contains("error"), "{}:\n{text}", path.display());
                programs += 1;
            }
            _ => {}
        }
    }
    programs
}

#[test]
fn programs_print_what_the_pages_say() {
    let root = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
    let folders = [root.join("docs"), root].map(|folder| std::fs::read_dir(folder).unwrap());
    let files = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let pages = files.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    assert!(pages.map(|page| run_page(&page)).sum::<usize>() > 0, "no program was found");
}
