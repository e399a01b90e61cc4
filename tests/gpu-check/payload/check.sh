#!/bin/sh
# Runs every test program on the GPU, or with APTC_DEVICE=sim in the simulator, and compares with its expected output.
set -u
bundle=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d) || exit 2
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

directive() { sed -n "s/^$1: //p" "$program.case"; }

# With a tolerance, a number may be off by that times max(1, |expected|).
same_output() {
    tolerance=$(directive tolerance)
    [ -n "$tolerance" ] || { cmp -s "$program.out" "$scratch/stdout"; return; }
    awk -v tolerance="$tolerance" -v actual="$scratch/stdout" '
        function abs(x) { return x < 0 ? -x : x }
        function is_number(word) { return word ~ /^-?[0-9.]+(e[-+]?[0-9]+)?$/ }
        function is_close(a, b) { return is_number(a) && is_number(b) && abs(a - b) <= tolerance * (abs(a) > 1 ? abs(a) : 1) }
        {
            if ((getline line < actual) <= 0 || split(line, words) != NF) exit differs = 1
            for (i = 1; i <= NF; i++) if ($i "" != words[i] "" && !is_close($i, words[i])) exit differs = 1
        }
        END { exit differs || (getline line < actual) > 0 }' "$program.out"
}

# Prints what is wrong, if anything.
check() {
    rm -rf "$scratch/run" && cp -R "$bundle/data" "$scratch/run" && cd "$scratch/run" || return
    # shellcheck disable=SC2046 # The arguments are split at blanks.
    "$program" $(directive args) >"$scratch/stdout" 2>"$scratch/stderr" </dev/null
    status=$? expected=$(directive status)
    [ "$status" -eq "${expected:-0}" ] || { echo "exit status $status, expected ${expected:-0}"; cat "$scratch/stderr"; }
    directive stderr | while IFS= read -r text; do
        grep -qF -- "$text" "$scratch/stderr" || echo "standard error lacks: $text"
    done
    same_output || { echo "the output differs"; diff "$program.out" "$scratch/stdout" | head -n 8 | cut -c 1-200; }
}

"$bundle/benchmarks/tiny/copy" >/dev/null || exit 3
passed=0 failed=0
for case in "$bundle"/tests/*/*.case; do
    program=${case%.case}
    name=${program#"$bundle"/tests/}
    case ${APTC_DEVICE:-cuda}:$name in sim:huge/*) echo "skipped $name: too large for the simulator"; continue ;; esac
    problems=$(check)
    if [ -z "$problems" ]; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        printf 'FAILED %s\n%s\n' "$name" "$problems"
    fi
done
if "$bundle/nets.sh"; then passed=$((passed + 1)); else failed=$((failed + 1)); fi
echo "$passed passed, $failed failed on ${APTC_DEVICE:-cuda}"
[ "$failed" -eq 0 ] && [ "$passed" -gt 0 ]
