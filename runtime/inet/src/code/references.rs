//! Analyses of the graph of references between definitions.

use crate::book::{Book, Kind, Tree};

/// For each definition those that name it, once for each time.
fn users(book: &Book) -> Vec<Vec<usize>> {
    let mut users = vec![Vec::new(); book.definitions.len()];
    for (user, definition) in book.definitions.iter().enumerate() {
        definition.net.references().for_each(|id| users[id.0 as usize].push(user));
    }
    users
}

/// See [`super::Program::safe`].
pub fn safe(book: &Book) -> Vec<bool> {
    let (users, mut safe) = (users(book), vec![true; book.definitions.len()]);
    let duplicates =
        |&id: &usize| book.definitions[id].net.nodes.iter().any(|it| matches!(it.kind, Kind::Duplicator(_)));
    let mut open: Vec<_> = (0..safe.len()).filter(duplicates).collect();
    while let Some(id) = open.pop() {
        if std::mem::take(&mut safe[id]) {
            open.extend(&users[id]);
        }
    }
    safe
}

/// The size of each definition with all its references written out, if that ends.
pub fn weights(book: &Book, size: impl Fn(usize) -> usize) -> Vec<Option<usize>> {
    let (users, count) = (users(book), book.definitions.len());
    let mut unknown: Vec<_> = book.definitions.iter().map(|definition| definition.net.references().count()).collect();
    let mut weights: Vec<_> = (0..count).map(size).collect();
    let mut known: Vec<_> = (0..count).filter(|&id| unknown[id] == 0).collect();
    while let Some(id) = known.pop() {
        for &user in &users[id] {
            weights[user] = weights[user].saturating_add(weights[id]);
            unknown[user] -= 1;
            if unknown[user] == 0 {
                known.push(user);
            }
        }
    }
    weights.into_iter().zip(unknown).map(|(weight, unknown)| (unknown == 0).then_some(weight)).collect()
}

/// For each definition, the fewest arguments that it is called with. A longer call takes its result apart, so the
/// further items are no inputs.
pub fn arities(book: &Book) -> Vec<usize> {
    let mut arities = vec![usize::MAX; book.definitions.len()];
    for net in book.definitions.iter().map(|definition| &definition.net) {
        let rest = |tree: &Tree| {
            let &Tree::Node(index) = tree else { return None };
            Some(&net.nodes[index as usize]).filter(|node| node.kind == Kind::Constructor).map(|node| node.ports[1])
        };
        for &redex in &net.redexes {
            if let (Tree::Reference(id), tuple) | (tuple, Tree::Reference(id)) = redex
                && let count @ 1.. = std::iter::successors(rest(&tuple), rest).count()
            {
                arities[id.0 as usize] = count.min(arities[id.0 as usize]);
            }
        }
    }
    arities
}
