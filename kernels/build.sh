#!/bin/sh
# Compiles sleptsov.c to PTX, into the file that is named or else into the runtime's crate, which must hold all that it
# includes. The PTX is checked in, so that aptc builds without clang. Version 6.3 for sm_75 is what the driver of any
# later GPU can compile.
set -eu
cd "$(dirname "$0")"
exec "${APTC_CLANG:-clang-22}" --target=nvptx64-nvidia-cuda -march=sm_75 -Xclang -target-feature -Xclang +ptx63 -O2 \
    -Wall -Werror -fno-unroll-loops -fno-verbose-asm -fno-ident -S sleptsov.c \
    -o "${1:-../runtime/sleptsov/src/gpu/sleptsov.ptx}"
