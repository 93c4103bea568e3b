#!/usr/bin/env bash
# Adds one night to a lake, deletes old nights, and fails if a kernel has become slower. It is safe to run again.
#
#   examples/nightly.sh 2026-12-18 s3://traces/nights s3://gpu/lake
#
# The night's profiler output lies in NIGHTS/DATE/HOST/CONFIG. The lake is a folder, or an s3:// URL, which needs
# the command `aws`. These variables are optional:
#
#   KEEP_DAYS  how many days the lake holds (30)
#   INCOMING   a local folder for nights that are not yet compacted (./incoming)
#   DELTA      where to keep Delta tables of the lake
set -euo pipefail

usage="usage: nightly.sh DATE NIGHTS LAKE"
date=$(date -u -d "${1:?$usage}" +%F) nights=${2:?$usage} lake=${3:?$usage}
lake=${lake%/}
wavelake=${WAVELAKE:-wavelake}
incoming=${INCOMING:-incoming}/$date
keep=${KEEP_DAYS:-30}
[[ $keep =~ ^[1-9][0-9]*$ ]] || { echo "KEEP_DAYS is a number from 1 up, and not $keep" >&2; exit 2; }
oldest=$(date -u -d "$date - $((keep - 1)) days" +%F)

if [[ $lake == s3://* ]]; then
    list() { aws s3 ls "$1/"; }
    delete() { aws s3 rm --recursive --only-show-errors "$1/"; }
else
    list() { ls "$1"; }
    delete() { rm -r "$1"; }
fi

# A night that is in the lake stays as it is. If a capture fails, the night waits in $incoming for the next try.
if ! "$wavelake" verify "$lake/date=$date" >/dev/null 2>&1; then
    "$wavelake" convert "${nights%/}/$date" -o "$incoming" --label-path '{host}/{config}' >&2
    "$wavelake" compact "$incoming" -o "$lake/date=$date" >&2
fi
rm -rf "$incoming"

folders=$(list "$lake" | grep -oE 'date=[0-9]{4}-[0-9]{2}-[0-9]{2}/?$')
kept=0
for folder in $folders; do
    if [[ ${folder%/} < date=$oldest ]]; then delete "$lake/${folder%/}"; else kept=$((kept + 1)); fi
done

if [[ ${DELTA:-} ]]; then
    python3 - "$lake" "$DELTA" >&2 <<'PYTHON'
import sys, wavelake
print(wavelake.open(sys.argv[1]).sync_delta(sys.argv[2], remove_missing=True))
PYTHON
fi

# This comes last, so that a regression holds up nothing else. With one night, the gate would fail.
((kept > 1)) || { echo "the lake has one night, so there is nothing to compare yet" >&2; exit 0; }
"$wavelake" query "$lake" regressions --order-by date --by config --fail-above 5 --format csv
