//! Rust's test harness can ignore a test only at compile time, so an attribute has to decide it.

use proc_macro::{TokenStream, TokenTree};

/// `#[test_with(APTC_PPL, APTC_PYTHON)]` is `#[test]`, but ignored unless those variables of the environment are set.
#[proc_macro_attribute]
pub fn test_with(variables: TokenStream, function: TokenStream) -> TokenStream {
    let variables: Vec<_> = variables.to_string().split(',').map(|name| name.trim().to_owned()).collect();
    // `option_env!` makes cargo build the test again, and nothing else, when a variable changes.
    let watch = |name: &String| format!("const _: Option<&str> = option_env!({name:?});");
    let mut head = variables.iter().map(watch).collect::<String>() + "#[test]";
    if let Some(unset) = variables.iter().find(|name| std::env::var_os(name).is_none())
        && !is_ignored(&function)
    {
        head += &format!("#[ignore = \"{unset} is not set\"]");
    }
    head.parse::<TokenStream>().expect("it is well formed").into_iter().chain(function).collect()
}

fn is_ignored(function: &TokenStream) -> bool {
    let is_attribute = |tree| matches!(tree, TokenTree::Group(group) if group.to_string().starts_with("[ignore"));
    function.clone().into_iter().any(is_attribute)
}
