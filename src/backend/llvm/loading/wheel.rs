//! Finds the LLVM that the wheel brings, in the folder of the Python package.

use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

const FILE: &str = "libLLVM.so";

static PACKAGE_FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// Says that this process has imported the package from `folder`.
pub fn set_package_folder(folder: PathBuf) {
    PACKAGE_FOLDER.get_or_init(|| folder);
}

pub fn llvm() -> Option<PathBuf> {
    match PACKAGE_FOLDER.get() {
        Some(folder) => Some(folder.join(FILE)).filter(|file| file.is_file()),
        None => installed_with(&std::env::current_exe().ok()?),
    }
}

/// pip puts the command in `PREFIX/bin`, and the package in `PREFIX/lib/python3.N/site-packages` or a variant of that,
/// or with `--target` in `PREFIX` itself.
fn installed_with(command: &Path) -> Option<PathBuf> {
    let (prefix, owner) = (command.parent()?.parent()?, command.metadata().ok()?.uid());
    let libraries = ["lib", "lib64"].into_iter().flat_map(|name| prefix.join(name).read_dir()).flatten().flatten();
    let pythons = libraries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python3"));
    let sites = pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.path().join(name)));
    let mut files = [prefix.to_owned()].into_iter().chain(sites).map(|site| site.join("aptc").join(FILE));
    // The prefix may be a folder such as /tmp, where anybody can put a file.
    files.find(|file| file.metadata().is_ok_and(|found| found.uid() == owner))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_command_finds_the_package_in_each_of_pips_layouts() {
        for site in ["lib/python3.11/site-packages", "lib64/python3.13/site-packages", "lib/python3/dist-packages", ""]
        {
            let prefix = tempfile::tempdir().unwrap();
            let [command, llvm] = [prefix.path().join("bin/aptc"), prefix.path().join(site).join("aptc").join(FILE)];
            for (file, expected) in [(&command, None), (&llvm, Some(&llvm))] {
                fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, "")).unwrap();
                assert_eq!(installed_with(&command).as_ref(), expected);
            }
        }
    }
}
