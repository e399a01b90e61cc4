//! The invariants that the reducer assumes of a book. The parser says the same with locations; a compiler's book has none.

use super::book::{Book, DefinitionId, Kind, MOST_LABEL, MOST_OPERANDS, Net, Operator, Tree};

/// Gives `main`.
pub fn validate(book: &Book) -> Result<DefinitionId, String> {
    for definition in &book.definitions {
        net(&definition.net, book).map_err(|fault| format!("malformed net: in @{}, {fault}", definition.name))?;
    }
    book.find("main").ok_or_else(|| "there is no definition of @main".to_owned())
}

fn net(net: &Net, book: &Book) -> Result<(), String> {
    let (mut variables, mut nodes) = (vec![0; net.variables as usize], vec![false; net.nodes.len()]);
    let mut open: Vec<_> = net.tops().collect();
    while let Some(tree) = open.pop() {
        match tree {
            Tree::Variable(index) => *variables.get_mut(index as usize).ok_or("a variable is of another net")? += 1,
            Tree::Small(number) if !number.is_valid() => return Err("a small number is of no kind".to_owned()),
            Tree::Node(index) => {
                if std::mem::replace(nodes.get_mut(index as usize).ok_or("a node is of another net")?, true) {
                    return Err(format!("node {index} is used twice"));
                }
                let node = &net.nodes[index as usize];
                ports(node.kind, node.ports.len())?;
                open.extend(&node.ports);
            }
            _ => {}
        }
    }
    if let Some(index) = variables.iter().position(|&uses| uses != 0 && uses != 2) {
        return Err(format!("variable {index} occurs {} times", variables[index]));
    }
    match net.references().all(|id| (id.0 as usize) < book.definitions.len()) {
        true => Ok(()),
        false => Err("a reference is to no definition".to_owned()),
    }
}

pub fn ports(kind: Kind, count: usize) -> Result<(), String> {
    match (kind, kind.ports()) {
        (Kind::Duplicator(label), _) if label > MOST_LABEL => Err(format!("a label is at most {MOST_LABEL}")),
        (Kind::Operator(operator), _) if !operator.has_meaning() => {
            Err(format!("`${}` has no meaning", operator.name()))
        }
        (_, Some(wanted)) if wanted != count => Err(format!("this kind of node holds {wanted} trees, not {count}")),
        (Kind::Operator(Operator::Try(_)), _) if count < 2 => Err("`$try@` holds at least 2 trees".to_owned()),
        _ if !(1..=MOST_OPERANDS).contains(&count) => Err(format!("an operator holds 1 to {MOST_OPERANDS} trees")),
        _ => Ok(()),
    }
}
