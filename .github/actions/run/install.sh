#!/usr/bin/env bash
# Builds lawful from the action's own checkout. It is copied first, since that checkout may lie where the agent writes.
set -euo pipefail

if ! node -e 'const [major, minor] = process.versions.node.split("."); process.exit(major * 100 + +minor < 2020 ? 1 : 0)'; then
  echo "::error::lawful needs Node 20.20 or later; add actions/setup-node before this step"
  exit 2
fi

work=$(mktemp -d "$RUNNER_TEMP/lawful.XXXXXX")
cp -a "$ACTION_PATH/../../.." "$work/lawful"
node "$work/lawful/.tools/ready.mjs"
echo "work=$work" >>"$GITHUB_OUTPUT"
