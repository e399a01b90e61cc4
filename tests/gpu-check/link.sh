#!/bin/sh
# Stands in for the C compiler in `aptc build`, so that all programs of a bundle share one copy of the runtime.
set -eu
library=$BUNDLE/lib/libaptc_runtime.so
for argument; do
    shift
    case $argument in
        *.a)
            [ -f "$library" ] ||
                cc -shared -s -Wl,--whole-archive "$argument" -Wl,--no-whole-archive -lm -lpthread -ldl -o "$library"
            set -- "$@" -L"$BUNDLE/lib" -laptc_runtime "-Wl,-rpath,\$ORIGIN/../../lib"
            ;;
        *) set -- "$@" "$argument" ;;
    esac
done
exec cc "$@"
