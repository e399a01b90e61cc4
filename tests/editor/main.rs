//! The formatter, the language server, the editors' settings and the help of the command line.

mod arrays;
mod capabilities;
mod client;
mod diagnostics;
mod editors;
mod features;
mod fixes;
mod formatter;
mod help;
mod hints;
mod links;
mod protocol;
mod questions;
#[path = "../support/mod.rs"]
mod support;

/// A temporary folder with `files`. Its name needs escaping in a URI.
fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::Builder::new().prefix("é a#").tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

fn aptc(folder: impl AsRef<std::path::Path>, arguments: &[&str]) -> support::process::Outcome {
    support::process::run(support::process::aptc(folder.as_ref()).args(arguments)).unwrap()
}
