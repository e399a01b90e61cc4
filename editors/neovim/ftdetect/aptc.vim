autocmd BufRead,BufNewFile *.apt,*.par set filetype=aptc
