#!/usr/bin/env bash
# Runs the real agent CLIs against loopback mocks, in a loopback-only network namespace. Linux only.
set -euo pipefail
cd "$(dirname "$0")/../.."

install_directory=$PWD/node_modules/.cache/agents
packages=(@anthropic-ai/claude-code@2.1.361 @anthropic-ai/claude-agent-sdk@0.3.362 @openai/codex@0.182.0
  @google/gemini-cli@0.72.0 @opencode/cli@2.2.5 @earendil-works/pi-coding-agent@1.12.0 @github/copilot@1.0.102
  @qwen-code/qwen-code@0.35.1)
if [ "$(cat "$install_directory/installed" 2>/dev/null)" != "${packages[*]}" ]; then
  mkdir -p "$install_directory"
  # These postinstall scripts install native binaries, and npm 12 skips them unless they are allowed.
  echo '{ "allowScripts": { "@anthropic-ai/claude-code": true, "@opencode/cli": true } }' >"$install_directory/package.json"
  npm install --prefix "$install_directory" --no-audit --no-fund --loglevel=error "${packages[@]}"
  echo "${packages[*]}" >"$install_directory/installed"
fi

exec env -i PATH="$install_directory/node_modules/.bin:$PATH:/usr/sbin:/sbin" NO_COLOR=1 \
  unshare --net --map-root-user sh -c 'ip link set lo up && exec "$@"' - \
  node_modules/.bin/vitest run --config test/vitest.config.ts --mode agents "$@"
