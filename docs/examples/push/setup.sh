#!/usr/bin/env bash
# Usage: setup.sh FOLDER. Makes FOLDER/project, a repository with a failing test, and puts the example's files beside it.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
cp -r "$here/../demo/project" "$here/house.ts" "$here/replies.json" "$1"
cd "$1/project"

git init -q
git config user.name Example
git config user.email example@example.test
git config commit.gpgsign false
git checkout -q -b fix
# The sandbox lets commands write only in the project, so the stand-in for a remote lies there.
git init -q --bare remote.git
git remote add origin ./remote.git
echo remote.git > .gitignore
git add -A
git commit -q --no-verify -m "Add median"
