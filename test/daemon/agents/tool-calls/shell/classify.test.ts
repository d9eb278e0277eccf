import * as fc from "fast-check";
import { expect, test } from "vitest";
import { extractCallsAndPatches } from "../../../../../daemon/agents/codex/code-mode.ts";
import { classifyShellCommand } from "../../../../../daemon/agents/tool-calls/shell/classify.ts";
import { parseSimplePipelines } from "../../../../../daemon/agents/tool-calls/shell/simple-parser.ts";

const patch = "*** Begin Patch\n*** Update File: a.ts\n@@\n-x\n+y\n*** Add File: b.ts\n+z\n*** End Patch";

test.each([
  ["cat a.ts src/b.ts", "read", "a.ts src/b.ts", ""],
  ["sed -n '1,20p' a.ts", "read", "a.ts", ""],
  ["sed -n -e 1p -e 2p a.ts", "read", "a.ts", ""],
  ["head -n 5 a.ts; tail -20 b.ts", "read", "a.ts b.ts", ""],
  ["nl -ba a.ts | sed -n '1,5p'", "read", "a.ts", ""],
  ["awk -F: '{print $1}' n=1 a.ts", "read", "a.ts", ""],
  ["jq -r .name package.json", "read", "package.json", ""],
  ["jq --arg name value .x a.json", "read", "", ""],
  ["head -3 < a.ts", "read", "a.ts", ""],
  ["cat 'my file.ts' other\\ file.ts", "read", "my file.ts other file.ts", ""],
  ['cat "$FILE" src/*.ts', "read", "", ""],
  ["cd src && cat a.ts", "read", "src/a.ts", ""],
  ["(cd src; cat a.ts); cat b.ts", "read", "src/a.ts b.ts", ""],
  ["cd $DIR && cat a.ts", "read", "", ""],
  ["bash -lc 'cd src && cat a.ts'", "read", "src/a.ts", ""],
  [["/bin/zsh", "-lc", "cat a.ts"], "read", "a.ts", ""],
  ["FOO=1 timeout 5 /bin/cat a.ts 2>/dev/null", "read", "a.ts", ""],
  ["if test -f a.ts; then cat a.ts; fi", "read", "a.ts", ""],
  ["rg -n pattern src | head", "search", "", ""],
  ["grep -r '>' . 2>&1", "search", "", ""],
  ["find . -name '*.ts' | xargs grep -l x", "search", "", ""],
  ["ls -la", "search", "", ""],
  ["git -C src --no-pager diff", "search", "", ""],
  ["npm test | grep FAIL | tail -5", "run", "", ""],
  ["npm test > /tmp/test.log 2> errors.log", "run", "", ""],
  ["echo 'cat a.ts > b.ts'", "run", "", ""],
  ["git commit -m \"$(cat <<'EOF'\nsed -i x a.ts\nEOF\n)\"", "run", "", ""],
  ["cat <<EOF\nrm > x\nEOF", "run", "", ""],
  ["command -v rg", "run", "", ""],
  ["bash ./post.sh <<EOF\n> quoted\nEOF", "run", "", ""],
  ["echo 'it's > broken quoting'", "run", "", ""],
  ['npm test > "$LOG"; cp a.ts /tmp/', "run", "", ""],
  ["less -p pattern a.ts; less +/pattern a.ts; od -A x a.ts", "read", "", ""],
  ["sed -i bak s/a/b/ a.ts", "edit", "", ""],
  ["bash <<EOF\ncat a.ts\nEOF", "read", "a.ts", ""],
  ["sed -i 's/a/b/' a.ts", "edit", "", "a.ts"],
  ["sed -i '' -e 's/a/b/' a.ts", "edit", "", "a.ts"],
  ["sed -Ei.bak 's/a/b/' a.ts", "edit", "", "a.ts"],
  ["perl -pi -e 's/a/b/' a.ts", "edit", "", "a.ts"],
  ["cat > a.ts <<'EOF'\ncat secret.ts\nEOF", "edit", "", "a.ts"],
  ["echo x >> a.ts", "edit", "", "a.ts"],
  ["{ echo x; } > a.ts", "edit", "", "a.ts"],
  ["echo x | tee -a a.ts", "edit", "", "a.ts"],
  ["cat a.ts > b.ts", "edit", "a.ts", "b.ts"],
  ["rg -l x | xargs sed -i s/a/b/", "edit", "", ""],
  ["find . -exec sed -i s/a/b/ {} +", "edit", "", ""],
  ["python3 - <<'EOF'\nopen('a.ts', 'w').write('x')\nEOF", "edit", "", ""],
  [`apply_patch <<'EOF'\n${patch}\nEOF`, "edit", "", "a.ts b.ts"],
  [["apply_patch", patch], "edit", "", "a.ts b.ts"],
])("%j: %s", (command, kind, reads, writes) => {
  const effect = classifyShellCommand(command, "/srv/shop");
  const summarizeEffect = (paths) => paths.map((path) => path.replace("/srv/shop/", "")).join(" ");
  expect([effect.kind, summarizeEffect(effect.reads), summarizeEffect(effect.writes)]).toEqual([kind, reads, writes]);
});

test("a project that lives in /tmp can still be edited", () => {
  expect(classifyShellCommand("echo x > a.ts", "/tmp/shop").writes).toEqual(["/tmp/shop/a.ts"]);
});

test("a pattern or a script is never taken for a path, whatever options come before it", async () => {
  const program = fc.constantFrom(
    "grep",
    "rg",
    "sed",
    "sed -i",
    "awk",
    "jq",
    "yq",
    "yq e",
    "perl -i",
    "echo",
    "find",
    "git log",
  );
  const option = fc.constantFrom(
    "-n",
    "-r",
    "-E",
    "-e",
    "-g x",
    "-A 3",
    "--arg a b",
    "--type ts",
    "--line-length 5",
    "--",
    "--expression",
  );
  await fc.assert(
    fc.property(program, fc.array(option, { maxLength: 1 }), (name, options) => {
      expect(JSON.stringify(classifyShellCommand(`${name} ${options.join(" ")} MARKER a.ts`, "/srv"))).not.toContain(
        "MARKER",
      );
    }),
    { numRuns: 500 },
  );
});

test("any text can be classified", async () => {
  const shellish = fc.array(fc.constantFrom(..."cat sed -i cd | && ; ( ) ' \" $( <<E > a \n bash -c".split(" ")));
  await fc.assert(
    fc.property(shellish, (words) => classifyShellCommand(words.join(" "), "/srv").shell),
    { numRuns: 1000 },
  );
});

test("a code-mode script yields its calls, but not similar text in strings and comments", () => {
  const script = `// tools.apply_patch(x)
    text("tools.exec_command({cmd: 'no'})");
    await tools.exec_command({ "cmd": \`cat a.ts\`, workdir: "/srv/x" });
    await tools.exec_command({ cmd: "cat " + name });
    const patch = ${JSON.stringify(patch)};
    await tools.apply_patch(patch);`;
  expect(extractCallsAndPatches(script)).toEqual({
    calls: [
      { name: "exec_command", fields: { cmd: "cat a.ts", workdir: "/srv/x" } },
      { name: "exec_command", fields: {} },
      { name: "apply_patch", fields: {} },
    ],
    patches: [patch],
  });
});

test("the fast parser for simple commands agrees with the full parser", async () => {
  const word = fc.constantFrom(
    ...[
      "cat",
      "sed",
      "-n",
      "-i",
      "cd",
      "rg",
      "head",
      "xargs",
      "bash",
      "-c",
      "tee",
      "a.ts",
      "src",
      "*.ts",
      "~/b",
      "x=1",
    ],
    ...["'a b'", '"c\\.d"', "e'f'\"g\"", "'*'", '"$X"', "'cat z'", "''", "2>&1", ">/dev/null", "> out", "#", "time"],
  );
  const command = fc.array(word, { minLength: 1, maxLength: 5 }).map((words) => words.join(" "));
  const script = fc
    .tuple(command, fc.array(fc.tuple(fc.constantFrom(" && ", "||", " | ", ";", "\n"), command), { maxLength: 3 }))
    .map(([first, rest]) => first + rest.flat().join(""));
  await fc.assert(
    fc.property(script.filter(parseSimplePipelines), (text) => {
      // A comment means nothing to a shell, and is too much for the shortcut.
      expect(classifyShellCommand(text, "/srv")).toEqual(classifyShellCommand(`# parse me\n${text}`, "/srv"));
    }),
    { numRuns: 3000 },
  );
});

test.each([
  ["wrappers", `${"env ".repeat(100_000)}cat a.ts`],
  ["substitutions", `cat a.ts ${"$(".repeat(2000)}${")".repeat(2000)}`],
  ["conditions", "if a; then ".repeat(30_000)],
])("a command with too many nested %s counts as a plain run", (_, command) => {
  expect(classifyShellCommand(command, "/p")).toMatchObject({ kind: "run", reads: [] });
});
