#!/usr/bin/env bash
# Usage, in a fresh checkout of the same commit: check.sh FOLDER PUBLIC_KEY
set -euo pipefail
out=$1 key=$2

git apply --allow-empty "$out/change.patch"
lawful receipt --check "$out/receipt.json" --key "$key" --require-tests \
  --cwd . --patch "$out/change.patch" --journal "$out/journal.jsonl"
