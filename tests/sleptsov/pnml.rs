//! PNML as other tools write it.

use aptc_sleptsov::formats::Format;
use serde_json::json;

use crate::Folder;
use crate::formats::refusal;

#[test]
fn pages_references_and_names_are_followed_however_the_file_is_saved() {
    let folder = Folder::new();
    let text = folder.read("pages.pnml");
    let prefixed = text.replace("<place ", "<x:place ").replace("</place>", "</x:place>");
    let pipe = text.replace("<text>7</text>", "<value>Default,7</value>").replace("<text>3</text>", "<value>3</value>");
    for variant in [text.replace('\n', "\r\n"), format!("\u{feff}{text}"), text.replace('\n', ""), prefixed, pipe] {
        folder.write("variant.PNML", &variant);
        assert_eq!(folder.json("variant.PNML")["marking"], json!({"pairs": 3, "scrap": 1}), "{variant}");
    }
    assert_eq!(folder.json("pages.pnml --set pairs=3")["marking"], json!({"pairs": 3, "scrap": 7}));
    folder.write("ranked.pnml", text.replace(r#"id="drop">"#, r#"id="drop"><priority><value>2</value></priority>"#));
    assert_eq!(folder.json("ranked.pnml")["marking"], json!({"scrap": 7}));
    folder.write("alike.pnml", text.replace("[pairs]", "[scrap]"));
    assert_eq!(folder.json("alike.pnml")["marking"], json!({"store": 3, "scrap": 1}));
}

#[test]
fn names_stay_text() {
    let model = Format::Net.read(b"pl {</text>&\"'} (2)\ntr {]]><a} {</text>&\"'}*2 ->").unwrap();
    assert_eq!(Format::Pnml.read(Format::Pnml.write(&model).unwrap().as_bytes()).unwrap(), model);
}

#[test]
fn what_would_be_another_net_is_refused_where_it_stands() {
    for (line, message) in [
        (r#"<place id="p"/>"#, "f:2:1: the id `p` is used twice"),
        (r#"<place/>"#, "f:2:1: this `place` has no `id`"),
        (
            r#"<place id="q"><initialMarking><text>-1</text></initialMarking></place>"#,
            "f:2:15: expected a whole number",
        ),
        (r#"<place id="q"><hlinitialMarking/></place>"#, "f:2:15: this is a high-level net"),
        (r#"<place id="q"><capacity><value>4</value></capacity></place>"#, "f:2:1: a Sleptsov net has no capacities"),
        (r#"<arc source="p" target="u"/>"#, "f:2:1: there is no place or transition with the id `u`"),
        (r#"<arc source="p" target="p"/>"#, "f:2:1: an arc joins a place and a transition"),
        (r#"<arc source="p" target="t" type="reset"/>"#, "f:2:1: a Sleptsov net has no arcs of the type `reset`"),
        (r#"<inputArc source="p" target="t"/>"#, "f:2:1: `inputArc` is no arc of PNML"),
        (
            r#"<arc source="r" target="t"/><referencePlace id="r" ref="r"/>"#,
            "f:2:1: the references from `r` lead to no",
        ),
        ("</net><net>", "f:2:7: this is a second net"),
        ("<name>&mine;</name>", "f:2:7: expected an entity that XML itself defines"),
        ("<page>", "f:2:7: "),
        (&"<page>".repeat(100_000), "elements nest more than 256 deep"),
    ] {
        let found =
            refusal(Format::Pnml, &format!("<pnml><net><place id=\"p\"/><transition id=\"t\"/>\n{line}</net></pnml>"));
        assert!(found.contains(message), "{line:.80} gives {found}");
    }
    assert_eq!(refusal(Format::Pnml, "<pnml><net>"), "f:1:7: this `net` is not closed");
}
