//! The AST as a labelled tree.

use super::ast::*;
use crate::tree::Tree;

pub fn to_tree(module: &Module) -> Tree {
    Tree::new("Module", &module.name.text, module.name.span).with(module.items.iter().map(|item| match item {
        Item::Include(path) => Tree::new("Include", format!("{:?}", path.text), path.span),
        Item::Variable(declared) => variable(declared),
        Item::Function(declared) => function(declared),
        Item::Broken(name) => Tree::new("Broken", &name.text, name.span),
    }))
}

fn variable(variable: &Variable) -> Tree {
    let Variable { is_const, ty, name, value, .. } = variable;
    let names = || variable.names().map(|name| name.text.as_str()).collect::<Vec<_>>().join(", ");
    let label = ty.as_ref().map_or_else(names, |ty| ty.with_name(Some(name)));
    Tree::new(if *is_const { "Const" } else { "Var" }, label, name.span).with(value.iter().map(expr))
}

fn function(function: &Function) -> Tree {
    let Function { export, kind, name, generics, parameters, start, body, .. } = function;
    let export = if export.is_some() { "export " } else { "" };
    let result = |(ty, name): (&Type, _)| Tree::new("Result", ty.with_name(name), ty.span).with(start.iter().map(expr));
    Tree::new("Function", format!("{export}{} {}", kind.keyword(), name.text), name.span)
        .with(generics.iter().map(|name| Tree::new("Generic", &name.text, name.span)))
        .with(parameters.iter().map(|(ty, name)| Tree::new("Parameter", ty.with_name(Some(name)), name.span)))
        .with(function.results().map(result))
        .with(body.iter().map(block))
}

fn block(body: &Block) -> Tree {
    Tree::new("Block", "", None).with(body.iter().map(statement))
}

fn statement(stmt: &Stmt) -> Tree {
    let node = |kind| Tree::new(kind, "", stmt.span);
    match &stmt.kind {
        StmtKind::Variable(declared) => variable(declared),
        StmtKind::Assign { target, operator, value } => {
            let label = operator.map_or(String::new(), |operator| format!("{operator:?}"));
            Tree::new("Assign", label, stmt.span).with([expr(target), expr(value)])
        }
        StmtKind::Expr(value) => expr(value),
        StmtKind::Block(body) => block(body),
        StmtKind::If { cases, otherwise } => node("If")
            .with(cases.iter().flat_map(|(condition, body)| [expr(condition), block(body)]))
            .with(otherwise.iter().map(block)),
        StmtKind::While { condition, body } => node("While").with([expr(condition), block(body)]),
        StmtKind::For { init, condition, update, body } => {
            node("For").with([statement(init), expr(condition), statement(update), block(body)])
        }
        StmtKind::ForEach { ty, name, array, body } => {
            let label = ty.as_ref().map_or(name.text.clone(), |ty| ty.with_name(Some(name)));
            Tree::new("ForEach", label, stmt.span).with([expr(array), block(body)])
        }
        StmtKind::Return(value) => node("Return").with(value.iter().map(expr)),
        StmtKind::Break => node("Break"),
        StmtKind::Continue => node("Continue"),
    }
}

fn expr(node: &Expr) -> Tree {
    let (kind, label) = match &node.kind {
        ExprKind::Integer(element, value) => ("Literal", format!("{element} {value}")),
        ExprKind::Real(Real { element, value, is_imaginary, .. }) => {
            ("Literal", format!("{element} {value:?}{}", if *is_imaginary { "i" } else { "" }))
        }
        ExprKind::String(text) => ("Literal", format!("String {text:?}")),
        ExprKind::Name(name) => ("Name", name.clone()),
        ExprKind::List(_) => ("List", String::new()),
        ExprKind::Tuple(_) => ("Tuple", String::new()),
        ExprKind::Subscript { follows_comma, .. } => ("Subscript", if *follows_comma { "," } else { "" }.to_owned()),
        ExprKind::Range(parts) => {
            let given = ["start", "end", "step"].into_iter().zip(&**parts).filter(|(_, part)| part.is_some());
            ("Range", given.map(|(name, _)| name).collect::<Vec<_>>().join(", "))
        }
        ExprKind::Comprehension { binders, .. } => {
            ("Comprehension", binders.iter().map(|(name, _)| name.text.as_str()).collect::<Vec<_>>().join(", "))
        }
        ExprKind::Formatted(_, format) => ("Formatted", format.text.clone()),
        ExprKind::Prefix(prefix, _) => ("Prefix", format!("{prefix:?}")),
        ExprKind::Infix(operator, ..) => ("Infix", format!("{operator:?}")),
        ExprKind::Conditional(_) => ("Conditional", String::new()),
        ExprKind::Call { name, extras: None, .. } => ("Call", name.text.clone()),
        ExprKind::Call { name, extras: Some(extras), arguments } => {
            return Tree::new("PatternCall", &name.text, node.span)
                .with([Tree::new("Extras", "", None).with(extras.iter().map(expr))])
                .with(arguments.iter().map(expr));
        }
        ExprKind::Skipped(_) => ("Skipped", String::new()),
        ExprKind::Read(_) => ("Read", String::new()),
        ExprKind::Print { file, .. } => (if file.is_some() { "Write" } else { "Print" }, String::new()),
    };
    Tree::new(kind, label, node.span).with(node.children().into_iter().map(expr))
}
