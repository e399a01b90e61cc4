//! The Python module: `module.py` with the package's rules for arguments in place of their import, and after it a
//! function for each export.

use std::collections::HashSet;

use super::*;

const TEMPLATE: &str = include_str!("module.py");
const ARGUMENTS: &str = include_str!("../../python/aptc/_arguments.py");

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

/// For parameters, or attributes of an object, which need only keep clear of keywords.
pub fn local_spellings(names: &[&str]) -> Vec<String> {
    spellings(names, &[KEYWORDS])
}

/// The types of a cell in NumPy, ctypes and Python. That in ctypes is of one part of a complex number.
fn types(&Parameter { element, is_complex, .. }: &Parameter) -> [String; 3] {
    let integer = integer_name(element);
    let [numpy, ctypes, python] = match element {
        // An export may be named `complex`.
        Element::Float if is_complex => ["complex64", "float", "_builtins.complex"],
        Element::Double if is_complex => ["complex128", "double", "_builtins.complex"],
        Element::Bool => ["bool_", "bool", "bool"],
        Element::Float => ["float32", "float", "float"],
        Element::Double => ["float64", "double", "float"],
        Element::String => ["str_", "char_p", "str"],
        _ => [&integer, &integer, "int"],
    };
    [format!("_np.{numpy}"), format!("_ctypes.c_{ctypes}"), python.to_owned()]
}

fn annotation(parameter: &Parameter) -> String {
    let [numpy, _, python] = types(parameter);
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

const POINTER: &str = "_ctypes.c_void_p";

/// The pieces of a function in Python that calls one in C.
#[derive(Default)]
struct Wrapper {
    parameters: Vec<String>,
    checks: Vec<String>,
    statements: Vec<String>,
    c_types: Vec<String>,
    arguments: Vec<String>,
    /// What follows a call that has succeeded.
    ending: Vec<String>,
}

impl Wrapper {
    fn pass(&mut self, c_type: &str, argument: String) {
        self.c_types.push(c_type.to_owned());
        self.arguments.push(argument);
    }

    fn add_parameter(&mut self, name: &str, parameter @ Parameter { element, rank, .. }: &Parameter) {
        let [numpy, ctypes, _] = types(parameter);
        let path = if *element == Element::String { " | _os.PathLike[str]" } else { "" };
        self.parameters.push(format!("{name}: {}{path}", annotation(parameter)));
        if *rank > 0 {
            let cells = format!("_cells_{name}");
            self.checks.push(format!("{name} = _array(\"{name}\", {name}, {numpy}, {rank})"));
            let changeable = format!("_changeable(\"{name}\", {name}.flags.writeable, {name}.shape, {name}.strides)");
            self.checks.extend(parameter.is_inout.then_some(changeable));
            self.statements.push(format!("{cells} = _dense({name}, {numpy})"));
            self.pass(POINTER, format!("{cells}.ctypes.data"));
            self.pass(POINTER, format!("_shape_type({rank})(*{cells}.shape)"));
            self.ending.extend(parameter.is_inout.then(|| format!("_write_back({name}, {cells})")));
        } else if parameter.is_complex {
            self.statements.push(format!("{name} = _complex(\"{name}\", {name})"));
            ["real", "imag"].into_iter().for_each(|part| self.pass(&ctypes, format!("{name}.{part}")));
        } else {
            self.pass(&ctypes, scalar_argument(name, *element));
        }
    }

    /// Gives the expression for its value.
    fn add_result(&mut self, result @ Parameter { name, rank, .. }: &Parameter) -> String {
        let ([numpy, ctypes, python], name) = (types(result), format!("_{name}"));
        let (holder, place, value) = match rank {
            1.. => (format!("_Owner({rank})"), format!("{name}.place"), format!("{name}.array({numpy})")),
            0 if result.is_pointer() => ("_Owner(0)".to_owned(), format!("{name}.place"), format!("{name}.text()")),
            0 if result.is_complex => {
                (format!("({ctypes} * 2)()"), name.clone(), format!("{python}({name}[0], {name}[1])"))
            }
            0 => (format!("{ctypes}()"), format!("_ctypes.byref({name})"), format!("{name}.value")),
        };
        self.statements.push(format!("{name} = {holder}"));
        self.pass(POINTER, place);
        if *rank > 0 {
            self.pass(POINTER, format!("{name}.shape"));
        }
        value
    }
}

fn function(library: &str, name: &str, export: &Export) -> String {
    let (Interface { parameters, results, .. }, mut wrapper) = (&export.interface, Wrapper::default());
    let names: Vec<_> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
    let named: Vec<_> = local_spellings(&names).into_iter().zip(parameters).collect();
    named.iter().for_each(|(name, parameter)| wrapper.add_parameter(name, parameter));
    // The library may be given copies, so it cannot see all overlaps.
    for (position, (changed, _)) in named.iter().enumerate().filter(|(_, (_, own))| own.is_inout) {
        let others =
            named.iter().enumerate().filter(|&(at, (_, own))| own.rank > 0 && (at > position || !own.is_inout));
        let check =
            |(_, (other, _)): (_, &(String, _))| format!("_apart(\"{changed}\", {changed}, \"{other}\", {other})");
        wrapper.checks.extend(others.map(check));
    }
    let values: Vec<_> = results.iter().map(|result| wrapper.add_result(result)).collect();
    let result = match &results[..] {
        [] => "None".to_owned(),
        [only] => annotation(only),
        several => format!("tuple[{}]", several.iter().map(annotation).collect::<Vec<_>>().join(", ")),
    };
    let Wrapper { parameters, checks, statements, c_types, arguments, mut ending } = wrapper;
    ending.extend((!values.is_empty()).then(|| format!("return {}", values.join(", "))));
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
        header = source_header(export).replace('\\', "\\\\").replace('"', "\\\""),
        statements = lines(4, &[checks, statements].concat(), ""),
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
    let import = TEMPLATE.lines().find(|line| line.starts_with("from aptc._arguments ")).expect("the template has it");
    let rules = ARGUMENTS.split_once("\n\n").expect("a comment stands above the code").1;
    let blanks = [
        (import, &*format!("{rules}\n")),
        ("@mark@", MARK),
        ("@file@", &file_name(name)),
        ("@stamp@", stamp),
        ("@free@", &free),
        ("@last_error@", &last_error),
    ];
    blanks.into_iter().fold(TEMPLATE.to_owned(), |text, (blank, value)| text.replace(blank, value)) + &functions
}
