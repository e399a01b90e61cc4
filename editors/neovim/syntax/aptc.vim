" Colours without the server. From Neovim 0.9 on, its semantic tokens are laid over these.
if exists("b:current_syntax")
  finish
endif

syntax keyword aptcStatement if else for while break continue return print read write
syntax keyword aptcInclude include
syntax keyword aptcDeclaration var const seq map reduction stencil dp recursion
syntax match aptcDeclaration /\<scan\ze\s\+\h\w*\s*\%(<[0-9A-Za-z_, ]\+>\s*\)\?(/
syntax match aptcDeclaration /\<export\ze\s\+seq\>/
syntax match aptcDeclaration /\<inout\ze\s\+\[*\u/
syntax keyword aptcOperator and or not mod in
syntax match aptcOperator /<<<\|>>>\|\*\*\|@\|=>/
syntax keyword aptcBoolean true false
syntax keyword aptcType Int8 Int16 Int32 Int64 Int Long UInt8 UInt16 UInt32 UInt64 Float Double Bool Char String Void
syntax keyword aptcType Complex ComplexFloat
syntax keyword aptcConstant PI INF NAN newaxis
syntax match aptcIndex /\<INDEX\d*\>/
syntax match aptcNumber /\%(\<\d\|\.\d\)\%([eE][+-]\d\|[0-9A-Za-z_.]\)*/
syntax match aptcFormat /[0-9A-Za-z_)\]]\@1<=:[-+# ]*\d*\%(\.\d*\)\?[fFeEgGdixXos]\?\ze}/
syntax region aptcString start=/"/ skip=/\\./ end=/"\|$/
syntax region aptcString start=/'/ skip=/\\./ end=/'\|$/
syntax match aptcComment "//.*"
syntax region aptcComment start="/\*" end="\*/"

highlight default link aptcStatement Statement
highlight default link aptcInclude Include
highlight default link aptcDeclaration Keyword
highlight default link aptcOperator Operator
highlight default link aptcBoolean Boolean
highlight default link aptcType Type
highlight default link aptcConstant Constant
highlight default link aptcFormat SpecialChar
highlight default link aptcIndex Special
highlight default link aptcNumber Number
highlight default link aptcString String
highlight default link aptcComment Comment

let b:current_syntax = "aptc"
