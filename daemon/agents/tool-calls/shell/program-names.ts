// A command's first word may be anything that a user typed, so only the names in these lists are ever stored.

const PROGRAMS = new Set(
  `cat head tail sed awk nl less bat jq yq grep rg ag find fd ls tree wc diff du stat sort cut xargs tee cp mv rm patch tar
  curl wget ssh rsync ps lsof top make cmake ninja bazel just mise gcc clang python python3 pip uv poetry pytest ruff mypy tox
  node npx bunx deno tsc tsx vitest jest eslint biome prettier playwright rustc java mvn gradle gradlew dotnet ruby bundle
  rake rails rspec php composer swift xcodebuild flutter psql mysql sqlite3 redis-cli terraform helm aws gcloud az journalctl
  golangci-lint apply_patch reckon`.split(/\s+/),
);
const PROGRAMS_WITH_VERBS = new Set(["git", "gh", "npm", "pnpm", "yarn", "bun", "cargo", "go", "docker", "kubectl"]);
const VERBS = new Set(
  `add api blame branch build check checkout ci clippy commit compose describe diff exec fetch fmt get grep install issue
  lint log logs merge pr ps pull push rebase run show stash status test vet`.split(/\s+/),
);

/** The name to show for a command, such as `git diff`; null if its program is not a well-known one. */
export function getKnownProgramName(program: string, firstArgument = ""): string | null {
  if (PROGRAMS_WITH_VERBS.has(program)) return VERBS.has(firstArgument) ? `${program} ${firstArgument}` : program;
  return PROGRAMS.has(program) ? program : null;
}
