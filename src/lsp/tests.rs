//! What must hold for any text. tests/editor talks to the server as a client.

use std::path::Path;
use std::sync::Arc;

use lsp_types::{Position, Range};

use super::capabilities::Client;
use super::features::{
    colours, completion, fixes, formatting, hints, hover, navigation, predefined, rename, signature, symbols,
};
use super::files::{File, Files};
use super::markup::Markup;
use super::outline::SymbolKind;
use super::program::Program;
use super::transport;
use super::workspace::{Cursor, Workspace, programs_under};
use crate::driver::Target;
use crate::syntax::lexer;

fn rounds() -> usize {
    std::env::var("APTC_FUZZ_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

fn programs() -> Vec<Arc<File>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut paths: Vec<_> = ["examples", "tests/programs/language", "tests/programs/arrays"]
        .iter()
        .flat_map(|it| programs_under(&root.join(it)))
        .collect();
    paths.sort();
    paths.iter().map(|path| Files::default().get(path).unwrap()).collect()
}

#[test]
fn every_predefined_function_is_described() {
    for name in predefined::function_names(true) {
        let forms = predefined::forms(name, true);
        assert!(!forms.is_empty() && forms.iter().all(|form| !form.meaning.is_empty()), "{name}");
        assert!(forms.is_sorted_by_key(|form| form.parameters.len()), "{name}");
    }
    for (name, _) in crate::sema::library::CONSTANTS {
        assert!(predefined::value(name).is_some(), "{name}");
    }
    assert!(crate::syntax::words::element_names().all(|name| predefined::type_meaning(name).is_some()));
}

/// Gives each declaration a name of its own. If a token had the wrong role, some name would be undeclared afterwards,
/// or have another type.
#[test]
fn the_outline_resolves_names_as_the_checker_does() {
    let corpus = std::env::var_os("APTC_PPL").into_iter().flat_map(|root| programs_under(Path::new(&root)));
    let mut compared = 0;
    for root in programs().into_iter().chain(corpus.filter_map(|path| Files::default().get(&path))) {
        let program = Program::load(root, &mut Files::default());
        let codes =
            |program: &Program| program.checked().unwrap().diagnostics.iter().map(|it| it.code).collect::<Vec<_>>();
        if program.checked().unwrap().program.is_none() {
            continue;
        }
        let with_unique_names = |file: &Arc<File>| {
            assert!(file.outline.is_balanced && program.unknown(file).count() == 0, "{}", file.path.display());
            let words = file.outline.words.iter().map(|word| match program.definition(file, word) {
                Some(it) if it.symbol().name != "main" || !matches!(it.symbol().kind, SymbolKind::Function(_)) => {
                    let number = program.files.iter().position(|own| own.identity == it.file.identity).unwrap();
                    format!("n{number}_{}", it.id)
                }
                _ => file.spelling(word).to_owned(),
            });
            let ends = [0].into_iter().chain(file.outline.words.iter().map(|word| word.range.end));
            let gaps = ends.zip(&file.outline.words).map(|(end, word)| &file.text[end..word.range.start]);
            File::new(file.uri.clone(), None, gaps.zip(words).map(|(gap, word)| gap.to_owned() + &word).collect())
        };
        let renamed = Program::of(program.files.iter().map(with_unique_names).collect());
        assert_eq!(codes(&renamed), codes(&program), "{}", program.root().path.display());
        compared += 1;
    }
    assert!(compared > 20);
}

#[test]
fn every_feature_answers_on_mutated_programs() {
    const INSERTED: &[&str] = &[
        "{", "}", "(", ")", "[", "\"", "/*", "😀", "\r", " var ", " scan ", " export ", " for ", "<<<", ">>>", " x ",
        ":", ",", ";", "?", "=>", "[for ", " inout ", "<T>",
    ];
    let (mut random, originals) = (fastrand::Rng::with_seed(9), programs());
    for original in originals.iter().cycle().take(8 * rounds() * originals.len()) {
        let tokens: Vec<_> = lexer::tokens(&original.text).map(|token| token.range()).collect();
        let mut places: Vec<_> = random.choose_multiple(tokens.iter().cloned(), 1 + random.clone().usize(..3));
        places.sort_by_key(|place| std::cmp::Reverse(place.start));
        let mut text = original.text.clone();
        for place in &places {
            match random.usize(..8) {
                0 => text.truncate(place.end),
                1 | 2 => text.replace_range(place.clone(), ""),
                3 | 4 => text.insert_str(place.start, INSERTED[random.usize(..INSERTED.len())]),
                _ => text.replace_range(place.clone(), &original.text[random.choice(&tokens).unwrap().clone()]),
            }
        }
        let anywhere: Vec<_> = (0..12).map(|_| random.usize(..=text.len())).collect();
        assert_every_feature_answers(text, places.iter().map(|place| place.start).chain(anywhere));
    }
}

/// Each line as it is typed from left to right, with the rest of the program around it.
#[test]
fn every_feature_answers_on_half_typed_array_forms() {
    let lines = [
        "m {",
        "seq f<S, T>(inout T[n, m + 1] a, [S[_]] b) : (T, Int[n]) {",
        "var Double[n, 2] u = a[1:-1, ::2] @ b[:, newaxis] ** 2i",
        "var x, _, y = reduce(f, (1, 0), ([for i in 0:n, j in 4:0:-1 => i > j ? i : j], u))",
        "for k in 0:n:2 { x, u[k] = y, PI; print({x: 10.2e} {sum(u, 0):.3f}) }",
        "return x, y",
        "}",
        "map g<T>(T[n] a) : (T[n] lo, T[n] hi) { lo[INDEX] = wrap(a)[INDEX - 1] }",
        "}",
    ];
    for (number, line) in lines.iter().enumerate() {
        for typed in 0..=line.len() {
            let before = [&lines[..number], &[&line[..typed]]].concat().join("\n");
            let text = format!("{before}\n{}", lines[number + 1..].join("\n"));
            assert_every_feature_answers(text, [before.len().saturating_sub(1), before.len()].into_iter());
        }
    }
}

fn assert_every_feature_answers(text: String, offsets: impl Iterator<Item = usize>) {
    let client = Client {
        has_snippets: true,
        has_label_offsets: true,
        has_action_literals: true,
        nests_symbols: true,
        ..Client::new(&serde_json::Value::Null)
    };
    let file = File::new("untitled:mutant.apt".parse().unwrap(), Some(1), text);
    let program = Arc::new(Program::load(file.clone(), &mut Files::default()));
    for offset in offsets.filter(|&offset| file.text.is_char_boundary(offset)) {
        let cursor = Cursor { program: program.clone(), file: file.clone(), offset };
        let answer = hover::hover(&cursor, Target::Cpu, Markup::Markdown);
        assert!(answer.is_some() || cursor.definition().is_none());
        assert!(navigation::highlights(&cursor).is_none_or(|found| !found.is_empty()));
        completion::complete(&cursor, &client);
        signature::help(&cursor, &client);
        let _ = rename::rename(&cursor, &mut Workspace::default(), "x");
    }
    let (cursor, all) = (
        Cursor { program, file: file.clone(), offset: 0 },
        Range::new(Position::default(), Position::new(u32::MAX, 0)),
    );
    assert!(colours::tokens(&cursor, None).data.iter().all(|token| token.length > 0));
    fixes::actions(&cursor, all, &client);
    hints::within(&cursor, all);
    symbols::of_document(&file, &client);
    formatting::edits(&file);
}

#[test]
fn the_reader_finds_the_next_message_after_a_mutated_one() {
    let framed = |body: &str| format!("Content-Length: {}\r\n\r\n{body}", body.len()).into_bytes();
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..2000 * rounds() {
        let mut first = framed(r#"{"jsonrpc":"2.0","id":1,"method":"é","params":[{}]}"#);
        let at = random.usize(..first.len());
        first[at] = random.u8(..);
        // A length that has grown takes in what follows, at most 999 bytes.
        let stream = [first, vec![b' '; 1000], framed(r#"{"method":"exit"}"#)].concat();
        let mut input = &stream[..];
        let last = std::iter::from_fn(|| transport::receive(&mut input)).last();
        assert!(matches!(last, Some(Ok(lsp_server::Message::Notification(exit))) if exit.method == "exit"));
    }
}
