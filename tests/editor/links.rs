//! Files keep the paths by which the editor knows them.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::client::Client;

/// `files` have the names that the server should use, in the workspace `root`. The first is opened.
fn start(root: &str, files: &[(&str, &str, &str)], links: &[(&str, &str)]) -> Client {
    let saved: Vec<_> = files.iter().map(|&(_, real, text)| (real, text)).collect();
    let mut client = Client::uninitialised(&saved);
    links.iter().for_each(|(link, target)| symlink(target, client.folder.path().join(link)).unwrap());
    client.texts = files.iter().map(|(name, _, text)| (name.to_string(), text.to_string())).collect();
    client.request("initialize", json!({ "rootUri": client.uri(root) }));
    client.open(files[0].0, files[0].2);
    client
}

#[test]
fn a_workspace_may_be_a_link() {
    let files = [
        ("link/app/main.apt", "real/app/main.apt", "m { include \"../util\" const A = N }"),
        ("link/util.apt", "real/util.apt", "u { const N = 1 const B = absent }"),
        ("link/other.apt", "real/other.apt", "o { include \"util\" const C = N }"),
    ];
    let (main, client) = (files[0].0, &mut start("link", &files, &[("link", "real")]));
    assert_eq!(client.definition(main, "= |N"), "link/util.apt:1 N");
    assert_eq!(client.references(main, "= |N"), "link/app/main.apt:1 N, link/other.apt:1 N, link/util.apt:1 N");
    assert_eq!([client.diagnostics("link/util.apt").len(), client.diagnostics("real/util.apt").len()], [1, 0]);
    let changes = client.rename(main, "= |N", "M").unwrap();
    let mut renamed: Vec<_> = changes.as_object().unwrap().keys().map(|uri| client.name_of(uri)).collect();
    renamed.sort_unstable();
    assert_eq!(renamed, ["link/app/main.apt", "link/other.apt", "link/util.apt"]);
}

#[test]
fn links_inside_a_workspace_are_followed_once() {
    let files = [
        ("work/main.apt", "work/main.apt", "m { include \"lib/util\" const A = N }"),
        ("work/lib/util.apt", "shared/util.apt", "u { const N = 1 }"),
        ("work/lib/user.apt", "shared/user.apt", "v { include \"util\" const B = N }"),
        ("work/own/more.apt", "work/own/more.apt", "w { include \"../lib/util\" const C = N }"),
    ];
    let client = &mut start("work", &files, &[("work/lib", "../shared"), ("work/alias", "own"), ("work/up", "..")]);
    assert_eq!(
        client.references("work/main.apt", "= |N"),
        "work/lib/user.apt:1 N, work/lib/util.apt:1 N, work/main.apt:1 N, work/own/more.apt:1 N"
    );
}

#[test]
fn the_parent_of_a_link_is_that_of_its_target() {
    let files = [
        ("work/app/main.apt", "real/app/main.apt", "m { include \"../util\" const A = N }"),
        ("real/util.apt", "real/util.apt", "u { const N = 1 }"),
        ("work/util.apt", "work/util.apt", "u { const N = 2 }"),
    ];
    let client = &mut start("work", &files, &[("work/app", "../real/app")]);
    assert_eq!(client.definition("work/app/main.apt", "= |N"), "real/util.apt:1 N");
}
