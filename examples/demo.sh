#!/bin/sh
# Pushes a good and a bad commit to a throwaway origin and polls it through the fake gh.
# All that it writes, its home included, is in target/demo.
set -eu
project=$(cd "$(dirname "$0")/.." && pwd)
binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
demo=$project/target/demo

rm -rf "$demo"
mkdir -p "$demo/bin"
ln -s "$binary" "$demo/bin/local-ci"
ln -s "$project/tests/fake-gh" "$demo/bin/gh"
# shellcheck disable=SC2046 # one name a word
unset XDG_CONFIG_HOME XDG_STATE_HOME XDG_CACHE_HOME LOCAL_CI_NO_STATUS GIT_CONFIG_GLOBAL \
    $(git rev-parse --local-env-vars)
export HOME="$demo" PATH="$demo/bin:$PATH" FAKE_GH="$demo" GIT_CONFIG_NOSYSTEM=1
export LOCAL_CI_CONFIG="$demo/config.json"

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

land() {
    git add --all
    git commit --quiet --message "$1"
    git push --quiet origin HEAD:main
    printf '\n# pushed "%s"\n' "$1"
}

git config --global user.name Demo
git config --global user.email demo@example.invalid
git config --global init.defaultBranch main
git init --quiet --bare "$demo/hello.git"
cp -R "$project/examples/hello" "$demo/hello"
cd "$demo/hello"
git init --quiet
git remote add origin "$demo/hello.git"
cat >"$LOCAL_CI_CONFIG" <<'JSON'
{"repos": [{"name": "hello", "slug": "owner/hello", "remote": "hello.git"}]}
JSON

land "Greet the world"
show local-ci poll

sed 's/Hello/Helo/' greet >"$demo/greet" && cat "$demo/greet" >greet
land "Shorten the greeting"
show local-ci poll

printf '\n# the statuses that GitHub would show\n'
awk -F '\t' '{ printf "%.7s  %-8s %s\n", $2, $3, $5 }' "$demo/statuses"
show local-ci status
show local-ci log hello --step test
printf '\n# the same in a browser: open this file\n'
local-ci web --no-open --out "$demo/site"
