#!/usr/bin/env bash
# Runs each install that docs/operations.md documents, with npm 11 and 12, and tests the installed package.
# $1 is the fixture to import: a directory with expected.json, and claude/ or codex/ or both.
set -euo pipefail
repository=$(cd "$(dirname "$0")/../.." && pwd)
fixture=$(cd "${1:-$repository/test/fixtures/claude-tools}" && pwd)
scratch_directory=$(mktemp -d)
trap 'rm -rf "$scratch_directory"' EXIT
export npm_config_audit=false npm_config_fund=false npm_config_prefer_offline=true npm_config_update_notifier=false

exit_with_error() {
  echo "npm $npm_version: $1" >&2
  exit 1
}

# Evaluates $1, which must be a whole command in docs/operations.md, and fails if it fails or prints a warning.
run_documented_command() {
  local log_file=$version_directory/command.log
  grep -qxF -- "$1" <(sed 's/  *# .*//' "$repository/docs/operations.md") ||
    exit_with_error "docs/operations.md does not contain: $1"
  eval "$1" >"$log_file" 2>&1 || exit_with_error "$1 failed: $(cat "$log_file")"
  if grep -iE '\bwarn(ing)?\b' "$log_file" >&2; then exit_with_error "$1 printed a warning"; fi
}

# Changes to a new directory whose name needs escaping in a URL.
enter_new_directory() {
  cd "$(mktemp -d "$version_directory/an app %&.XXXX")"
}

create_project() {
  enter_new_directory
  echo '{ "type": "module" }' >package.json
  run_documented_command 'npm pkg set --json allowScripts.lmdb=true allowScripts.msgpackr-extract=true'
}

# Fails unless the JavaScript expression $2 is true. In it, `actual` is the JSON $1 and `expected` is the fixture's.
assert_json() {
  node -e 'const actual = JSON.parse(process.argv[1]), expected = require(process.argv[3]);
    assert(eval(process.argv[2]), `${process.argv[2]} is false for ${process.argv[1]}`)' "$1" "$2" "$fixture/expected.json"
}

get_json_field() {
  node -p 'JSON.parse(process.argv[1])[process.argv[2]]' "$1" "$2"
}

# Imports the fixture, routes a task and measures it, with the command $2. $1 names the install.
test_install() (
  reckon=$2
  HOME=$(mktemp -d "$scratch_directory/home.XXXX")
  export HOME RECKON_HOME=$HOME/reckon CLAUDE_CONFIG_DIR=$HOME/claude CODEX_HOME=$HOME/codex RECKON_OFFLINE=1
  cp -R "$fixture/." "$HOME"
  chmod -R u+w "$HOME"
  assert_json "$("$reckon" usage --json)" \
    'actual.requests === expected.requests && util.isDeepStrictEqual(actual.tokens, expected.tokens)'
  [[ $("$reckon" service install --dry-run) == *dist/bin/reckon.cjs* ]] || exit_with_error "$1: wrong service unit"

  "$reckon" serve --port 0 >/dev/null &
  daemon_pid=$!
  trap 'kill "$daemon_pid"; wait "$daemon_pid"' EXIT
  for _ in $(seq 200); do [ -S "$RECKON_HOME/reckon.sock" ] || sleep 0.1; done

  route=$("$reckon" route --cwd /srv/shop --json)
  session_id=$(get_json_field "$route" sessionId)
  mkdir -p "$CLAUDE_CONFIG_DIR/projects/-srv-shop"
  node - "$session_id" >"$CLAUDE_CONFIG_DIR/projects/-srv-shop/$session_id.jsonl" <<'JS'
const common = { sessionId: process.argv[2], cwd: "/srv/shop", timestamp: new Date().toISOString() };
const usage = { input_tokens: 1000, output_tokens: 100 };
const reply = { id: "msg_1", model: "claude-test", content: [], stop_reason: "end_turn", usage };
console.log(JSON.stringify({ type: "user", uuid: "1", message: { role: "user", content: "Fix it" }, ...common }));
console.log(JSON.stringify({ type: "assistant", uuid: "2", message: reply, ...common }));
JS
  assert_json "$("$reckon" finish "$(get_json_field "$route" taskId)" --json)" \
    'actual.state === "measured" && actual.measured.cost === 1500'
  if [ -f client.js ]; then [ "$(node client.js)" = handoff ] || exit_with_error "$1: the client got no route"; fi
  "$reckon" doctor >/dev/null || exit_with_error "$1: reckon doctor failed"
  echo "ok: npm $npm_version, $1"
)

test_dependency() {
  cat >client.ts <<'TS'
import { Reckon, type RouteAnswer } from "reckond/client";
const reckon = new Reckon({ routeTimeoutMs: 10_000 });
const answer: RouteAnswer = await reckon.route({ cwd: "/srv/billing" });
// @ts-expect-error: cwd must be a string, so this fails to compile unless the types are missing.
const routeWithInvalidCwd = () => reckon.route({ cwd: 1 });
console.log(answer.route);
TS
  "$clone/node_modules/.bin/tsc" --strict --module nodenext --target esnext \
    --typeRoots "$clone/node_modules/@types" --types node client.ts
  test_install "$1" "$PWD/node_modules/.bin/reckon"
}

test_global_install() {
  npm_config_prefix=$(mktemp -d "$version_directory/prefix.XXXX")
  run_documented_command 'npm install --global --allow-scripts=lmdb,msgpackr-extract "$tarball"'
  test_install "$1" "$npm_config_prefix/bin/reckon"
}

test_npm_version() {
  npm_version=$1
  version_directory=$scratch_directory/npm-$npm_version
  clone=$version_directory/clone
  npm install --prefix "$version_directory/npm" --loglevel=error "npm@$npm_version" >/dev/null
  export PATH=$version_directory/npm/node_modules/.bin:$PATH npm_config_prefix=$version_directory/prefix
  [[ $(npm --version) == "$npm_version".* ]] || exit_with_error "npm on PATH is $(npm --version)"

  git clone --quiet "$scratch_directory/origin" "$clone"
  cd "$clone"
  run_documented_command 'npm install && npm link'
  test_install "linked clone" "$npm_config_prefix/bin/reckon"

  run_documented_command 'tarball=$PWD/$(npm pack --silent)'
  enter_new_directory
  test_global_install "global, from a tarball"
  create_project
  run_documented_command 'npm install "$tarball"'
  test_dependency "dependency, from a tarball"

  cd "$(mktemp -d "$version_directory/pack.XXXX")"
  run_documented_command 'tarball=$PWD/$(npm pack --silent --allow-git=all "$url")'
  test_global_install "global, from a git URL"
  create_project
  run_documented_command 'npm config set --location=project allow-git=root && npm install "$url"'
  test_dependency "dependency, from a git URL"
}

# A new repository holds the working tree, including uncommitted changes.
git init --quiet "$scratch_directory/origin"
tar -C "$repository" --exclude=./.git --exclude=./node_modules --exclude=./dist -cf - . |
  tar -C "$scratch_directory/origin" --no-same-owner -xf -
git -C "$scratch_directory/origin" add --all
git -C "$scratch_directory/origin" -c user.name=test -c user.email=test@example.test \
  commit --quiet --no-gpg-sign --message test
url=git+file://$scratch_directory/origin

pids=()
for major_version in 11 12; do
  test_npm_version "$major_version" &
  pids+=($!)
done
exit_code=0
for pid in "${pids[@]}"; do wait "$pid" || exit_code=1; done
exit "$exit_code"
