; No node gets two different captures, since versions of Helix differ in which one wins.

(comment) @comment
(string) @string
(character) @constant.character
(format) @string.special
(number) @constant.numeric
(boolean) @constant.builtin.boolean
(predefined) @constant.builtin
(index) @variable.builtin
(type) @type.builtin

(kind) @keyword.function
[(storage) "const"] @keyword.storage.type
(control) @keyword.control
(include) @keyword.control.import
(word_operator) @keyword.operator
[(read) "print" "write"] @keyword

(function (name) @function)
(call . (name) @function)
(constant (name) @constant)

(operator) @operator
(delimiter) @punctuation.delimiter
["(" ")" "[" "]" "{" "}"] @punctuation.bracket

; The words that are keywords only in a function's header.
((name) @keyword.function . (call)
  (#eq? @keyword.function "scan"))
((name) @keyword.function . (name) @function . (operator) @operator
  (#eq? @keyword.function "scan")
  (#eq? @operator "<"))
((name) @keyword.storage.modifier . (function)
  (#eq? @keyword.storage.modifier "export"))
(parentheses (name) @keyword.storage.modifier . [(type) (name)]
  (#eq? @keyword.storage.modifier "inout"))
(parentheses (name) @keyword.storage.modifier . (brackets) . (name)
  (#eq? @keyword.storage.modifier "inout"))
