#!/usr/bin/env bash
# Usage, in the checkout: fix.sh TASK MODEL FOLDER. Keep FOLDER outside the checkout, and upload it.
set -euo pipefail
task=$1 model=$2 out=$3
mkdir -p "$out"
export LAWFUL_HOME=${LAWFUL_HOME:-$(mktemp -d)}

status=0
lawful run --name ci --model "$model" --verify auto --json \
  --budget-limit tokens:2000000 --set timeoutMs=1800000 -- "$task" > "$out/events.jsonl" || status=$?
[ "$status" -ne 2 ] || exit 2 # it did not start, so there is no session

result() { tail -n 1 "$out/events.jsonl" | node -p "JSON.parse(fs.readFileSync(0)).$1"; }
lawful show ci
lawful diff ci > "$out/change.patch"
lawful export ci > "$out/journal.jsonl"
lawful replay "$out/journal.jsonl" --head "$(result journal_head)" --html "$out/report.html"

exit "$status"
