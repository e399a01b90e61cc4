#!/bin/sh
# Times the benchmarks with device events, beside a copy on the device, torch.compile and plain CUDA through CuPy.
# With APTC_DEVICE=sim it takes tiny sizes, and only shows that everything runs.
set -u
cd "$(dirname "$0")" || exit 2
python=${PYTHON:-python3} scale=full
# No peer starts after this many seconds, or runs for longer than its own limit.
last_start=400 peer_limit=60
started=$(date +%s)
if [ "${APTC_DEVICE:-cuda}" = sim ]; then
    scale=tiny
    echo "These are the simulator's times on a CPU. They say nothing about a GPU."
fi

# The best nanoseconds after the warm-up, the checksum and the norm; or three dashes.
best_run() {
    awk '$1 == "nanoseconds" && runs++ && (runs == 2 || $2 < best) { best = $2; result = $4 " " $6 }
         END { print (runs > 1 ? best " " result : "- - -") }'
}

peers=
for peer in torch cupy; do
    if "$python" -m "peers.${peer}_peer" 2>/dev/null; then
        peers="$peers $peer"
    else
        echo "skipped $peer: $python cannot import it, or it finds no GPU"
    fi
done

run_peer() {
    case $peers in *$1*) ;; *) return ;; esac
    [ "$request" != - ] || return
    [ $(($(date +%s) - started)) -lt $last_start ] || { echo "skipped $1 on $name: out of time" >&2; return; }
    timeout $peer_limit "$python" -m "peers.$1_peer" "$request"
}

while read -r name bytes tolerance request; do
    own=$(APTC_CLOCK=device "benchmarks/$scale/$name" | best_run)
    echo "$name $bytes $tolerance $own $(run_peer torch | best_run) $(run_peer cupy | best_run)"
done <"benchmarks/$scale/list" | awk '
    function abs(x) { return x < 0 ? -x : x }
    function agrees(at) { return abs($(at + 1) - $5) <= $3 * $6 && abs($(at + 2) - $6) <= $3 * $6 }
    function speedup(at) {
        if ($at == "-") return "-"
        if (agrees(at)) return sprintf("%.2fx", $at / $4)
        failed = 1
        return "DIFFERS"
    }
    BEGIN { printf "%-14s %10s %8s %8s %14s %11s\n", "program", "ms", "GB/s", "of copy", "torch.compile", "plain CUDA" }
    $4 == "-" { printf "%-14s FAILED\n", $1; failed = 1; next }
    {
        if ($1 == "copy") copy = $2 / $4
        rate = $2 > 0 ? sprintf("%.0f", $2 / $4) : "-"
        share = $2 > 0 && copy > 0 ? sprintf("%.0f%%", 100 * $2 / $4 / copy) : "-"
        printf "%-14s %10.3f %8s %8s %14s %11s\n", $1, $4 / 1e6, rate, share, speedup(7), speedup(10)
        if ($7 != "-" && agrees(7)) { logs += log($7 / $4); compared++ }
    }
    END {
        if (compared) printf "geometric mean of %d speed-ups over torch.compile: %.2fx\n", compared, exp(logs / compared)
        exit failed
    }'
