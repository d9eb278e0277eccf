import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { createSeededRandom } from "../../daemon/base/statistics.ts";
import { ClaudeSession, CodexSession } from "../support/agents.ts";
import { sampleLogNormal } from "../support/history.ts";

export const getAgentEnvironment = (directory) => ({
  CLAUDE_CONFIG_DIR: join(directory, "claude"),
  CODEX_HOME: join(directory, "codex"),
});

export function writeFile(path, data) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, data);
}

export async function listTranscripts(directory) {
  const roots = ["claude/projects", "codex/sessions"].map((root) => join(directory, root)).filter(existsSync);
  const lists = await Promise.all(
    roots.map(async (root) => (await readdir(root, { recursive: true })).map((name) => join(root, name))),
  );
  return lists
    .flat()
    .filter((path) => path.endsWith(".jsonl"))
    .sort();
}

export const countTranscriptBytes = async (directory) =>
  (await listTranscripts(directory)).reduce((sum, path) => sum + statSync(path).size, 0);

/** A transcript as another session would have written it: other ids, and other times for tools that dedupe by those. */
export function withFreshIds(text, copy) {
  const tag = copy.toString(16).padStart(3, "0");
  return text
    .replace(/([\da-f]{8}-[\da-f]{4}-[\da-f]{4}-[\da-f]{4}-[\da-f]{9})[\da-f]{3}/g, `$1${tag}`)
    .replace(/((?:msg|req|toolu|call|resp)_[\w-]{8,})\w{3}(?=")/g, `$1${tag}`)
    .replace(/(agent-\w+)(?=\.jsonl$)/, `$1${tag}`)
    .replace(/("timestamp":"[\d-]+T[\d:]+\.)\d{3}/g, `$1${String(copy % 1000).padStart(3, "0")}`);
}

/** Copies of a directory's transcripts, taken in a fixed shuffled order, until there are this many bytes. */
export async function replicateTranscripts(from, to, bytes) {
  const random = createSeededRandom(1);
  const files = (await listTranscripts(from))
    .map((path) => [random(), path])
    .sort(([a], [b]) => a - b)
    .map(([, path]) => path);
  if (files.length === 0) throw new Error(`${from} holds no claude/projects or codex/sessions with transcripts`);
  for (const root of ["claude/projects", "codex/sessions"]) mkdirSync(join(to, root), { recursive: true });
  for (let index = 0, written = 0; written < bytes; index++) {
    const [path, copy] = [files[index % files.length], Math.floor(index / files.length)];
    const data = Buffer.from(withFreshIds(readFileSync(path, "latin1"), copy), "latin1");
    writeFile(join(to, withFreshIds(relative(from, path), copy)), data);
    written += data.length;
  }
}

/** Sessions of both agents, with real ones' mix of shell commands and result sizes. */
export function generateTranscripts(directory, sessions, { turnCount = 6 } = {}) {
  const random = createSeededRandom(1);
  let now = Date.now() - 30 * 86_400_000;
  const tick = () => (now += Math.round(random() * 20_000));
  const generateCode = (bytes) =>
    '  const value = lookUp("key", options); // a line of source\n'.repeat(bytes / 58 + 1);
  for (let i = 0; i < sessions; i++) {
    const options = { cwd: `/srv/project-${i % 7}` };
    const isClaude = i % 2 === 0;
    const session = isClaude
      ? new ClaudeSession(getAgentEnvironment(directory), tick, { ...options, model: "claude-opus-5" })
      : new CodexSession(getAgentEnvironment(directory), tick, options);
    for (let turn = 0, context = 20_000; turn < turnCount; turn++) {
      if (isClaude) session.prompt(generateCode(300));
      else session.begin();
      for (let remaining = Math.ceil(sampleLogNormal(random, 8, 0.8)); remaining > 0; remaining--) {
        const result = generateCode(sampleLogNormal(random, 2200, 1.2));
        const file = `src/module-${Math.floor(random() * 200)}.ts`;
        const command = [
          `sed -n '1,120p' ${file}`,
          `rg -n "lookUp" src | head`,
          "npm test 2>&1 | tail -20",
          `cat > ${file} <<'EOF'\n${generateCode(400)}EOF`,
        ][Math.floor(random() ** 2 * 4)];
        const added = Math.round(result.length / 3);
        if (isClaude) session.tool("Bash", { command }, { result, read: context, write: added });
        else
          session
            .shell(command, result)
            .record({ read: context, input: added })
            .count({ input: context + added });
        context += added;
      }
      if (isClaude) session.reply({ read: context });
      else session.end();
    }
  }
}
