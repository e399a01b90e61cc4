#!/bin/sh
# Runs Sleptsov nets through each kernel of the GPU VM, or with APTC_DEVICE=sim in the simulator. Compares with the CPU
# VM, and prints the seconds of both.
set -u
bundle=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d) || exit 2
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
cd "$scratch" && gzip -dc "$bundle/aptc.gz" >aptc && chmod +x aptc || exit 2
device=${APTC_DEVICE:-cuda} steps=3000000 crowd=200000 failed=0
if [ "$device" = sim ]; then
    steps=3000 crowd=600
    echo "These are the simulator's times on a CPU. They say nothing about a GPU."
fi

runs() { awk -v count="$1" 'BEGIN { for (run = 0; run < count; run++) print "x=" run * 7919 % 1000003, "y=" run }'; }
idle_places() { awk 'BEGIN { for (place = 0; place < 20000; place++) print "pl idle" place }'; }
cp "$bundle/nets/times.net" .
idle_places | cat times.net - >large.net
printf 'pl left (1G)\npl a (1)\ntr down a left -> b\ntr up b -> a sum*3\n' >count.net
runs 100 >few
runs $crowd >many
echo "y=5000000000000000000" | tee -a few >>many

compare() {
    for where in cpu "$device"; do
        ./aptc sn run "$@" --json --device "$where" >"$where.json" 2>"$where.errors"
        echo "status $?" | cat "$where.json" "$where.errors" - | sed 's/"seconds":[^,}]*//' >"$where.result"
    done
    if grep -q '"steps"' cpu.result && cmp -s cpu.result "$device.result"; then
        echo "$*: $(grep -o '"seconds":[^,}]*' cpu.json "$device.json" | sed 's/.json:"seconds":/ /' | paste -s -d ' ')"
    else
        failed=1
        echo "FAILED $*"
        head -c 300 "$device.result"
    fi
}

compare times.net --set x=3000000019 --set y=1000000007
compare large.net
compare count.net --max-steps $steps
compare times.net --batch few
compare large.net --batch few
compare times.net --batch many
compare times.net --batch many --max-steps 40
exit $failed
