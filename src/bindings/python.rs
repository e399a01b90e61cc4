//! The Python module: `module.py`, and after it a function for each export.

use std::collections::HashSet;

use super::*;

const SHARED: &str = include_str!("module.py");

const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except finally \
                        for from global if import in is lambda nonlocal not or pass raise return try while with yield";
/// The names without a leading `_` that the module needs.
const NEEDED: &str = "Fault ImportError OverflowError RuntimeError TypeError ValueError bool bytes float getattr \
                      hasattr int isinstance object str super tuple type";

/// Names that Python allows and that differ from one another. Most stay as they are.
fn spellings(names: &[&str], reserved: &[&str]) -> Vec<String> {
    let is_reserved = |name: &str| reserved.iter().flat_map(|words| words.split(' ')).any(|word| word == name);
    let mut taken: HashSet<_> = names.iter().map(|&name| name.to_owned()).collect();
    let spell = |&name: &&str| {
        let mut spelling = match name {
            _ if name.starts_with('_') => format!("aptc{name}"),
            _ if is_reserved(name) => format!("{name}_"),
            _ => return name.to_owned(),
        };
        while !taken.insert(spelling.clone()) {
            spelling.push('_');
        }
        spelling
    };
    names.iter().map(spell).collect()
}

/// The types of a scalar in NumPy, ctypes and Python.
fn types(element: Element) -> [String; 3] {
    let integer = integer_name(element);
    let [numpy, ctypes, python] = match element {
        Element::Bool => ["bool_", "bool", "bool"],
        Element::Float => ["float32", "float", "float"],
        Element::Double => ["float64", "double", "float"],
        Element::String => ["str_", "char_p", "str"],
        _ => [&integer, &integer, "int"],
    };
    [format!("_np.{numpy}"), format!("_ctypes.c_{ctypes}"), python.to_owned()]
}

fn annotation(parameter: &Parameter) -> String {
    let [numpy, _, python] = types(parameter.element);
    if parameter.rank > 0 { format!("_NDArray[{numpy}]") } else { python }
}

/// An expression that checks a scalar and gives what ctypes takes.
fn scalar_argument(name: &str, element: Element) -> String {
    match element {
        Element::String => format!("_text(\"{name}\", {name})"),
        Element::Bool => format!("_truth(\"{name}\", {name})"),
        _ if element.is_real() => format!("_real(\"{name}\", {name})"),
        _ => format!("_integer(\"{name}\", {name}, {}, {})", element.range().0, element.range().1),
    }
}

fn lines(indentation: usize, items: &[String], end: &str) -> String {
    items.iter().map(|item| format!("{:indentation$}{item}{end}\n", "")).collect()
}

fn function(library: &str, name: &str, export: &Export) -> String {
    let (mut parameters, mut statements, mut c_types, mut arguments) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let pointer = || "_ctypes.c_void_p".to_owned();
    let names: Vec<_> = export.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
    for (name, parameter @ Parameter { element, rank, .. }) in
        spellings(&names, &[KEYWORDS]).iter().zip(&export.parameters)
    {
        let [numpy, ctypes, _] = types(*element);
        let path = if *element == Element::String { " | _os.PathLike[str]" } else { "" };
        parameters.push(format!("{name}: {}{path}", annotation(parameter)));
        if *rank > 0 {
            statements.push(format!("{name} = _array(\"{name}\", {name}, {numpy}, {rank})"));
            c_types.extend([pointer(), pointer()]);
            arguments.extend([format!("{name}.ctypes.data"), format!("_shape_type({rank})(*{name}.shape)")]);
        } else {
            c_types.push(ctypes);
            arguments.push(scalar_argument(name, *element));
        }
    }
    let mut ending = Vec::new();
    if let Some(result @ Parameter { element, rank, .. }) = &export.result {
        let [numpy, ctypes, _] = types(*element);
        let (holder, places, value) = match rank {
            1.. => (format!("_Owner({rank})"), &["_result.place", "_result.shape"][..], format!("array({numpy})")),
            0 if result.is_pointer() => ("_Owner(0)".to_owned(), &["_result.place"][..], "text()".to_owned()),
            0 => (format!("{ctypes}()"), &["_ctypes.byref(_result)"][..], "value".to_owned()),
        };
        statements.push(format!("_result = {holder}"));
        c_types.extend(places.iter().map(|_| pointer()));
        arguments.extend(places.iter().map(|&place| place.to_owned()));
        ending.push(format!("return _result.{value}"));
    }
    format!(
        "

_export_{name} = _bind(
    \"{symbol}\",
{c_types})


def {name}(
{parameters}) -> {result}:
    \"\"\"{header}\"\"\"
{statements}    _status = _export_{name}(
{arguments}    )
    if _status:
        raise _failure(_status)
{ending}",
        symbol = Export::symbol(library, &export.name),
        c_types = lines(4, &c_types, ","),
        parameters = lines(4, &parameters, ","),
        result = export.result.as_ref().map_or("None".to_owned(), annotation),
        header = source_header(export),
        statements = lines(4, &statements, ""),
        arguments = lines(8, &arguments, ","),
        ending = lines(4, &ending, ""),
    )
}

pub fn module(Library { name, exports, stamp }: &Library) -> String {
    let names: Vec<_> = exports.iter().map(|export| export.name.as_str()).collect();
    let names = spellings(&names, &[KEYWORDS, NEEDED]);
    let functions: String =
        names.iter().zip(*exports).map(|(spelling, export)| function(name, spelling, export)).collect();
    let [free, last_error] = [Export::FREE, Export::LAST_ERROR].map(|function| Export::symbol(name, function));
    let blanks = [
        ("@mark@", MARK),
        ("@file@", &file_name(name)),
        ("@stamp@", stamp),
        ("@free@", &free),
        ("@last_error@", &last_error),
    ];
    blanks.into_iter().fold(SHARED.to_owned(), |text, (blank, value)| text.replace(blank, value)) + &functions
}
