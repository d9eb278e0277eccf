import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { program } from "../../client/cli/program.ts";
import { parseNote } from "../../daemon/notes/sections.ts";
import { references } from "../support/references.ts";

const pages = [
  "README.md",
  "CHANGELOG.md",
  ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];

const readPage = (path) => readFileSync(path, "utf8");

test.each(["api", "cli"])('docs/%s.md matches the schemas ("npm run docs" updates it)', async (name) => {
  const page = readPage(`docs/${name}.md`).replace(
    /<!-- generated: (\w+) -->.*?<!-- end -->/gs,
    (_, part) => `<!-- generated: ${part} -->\n\n${references[part]}\n\n<!-- end -->`,
  );
  await expect(page).toMatchFileSnapshot(`../../docs/${name}.md`);
});

test("every link resolves, and the README lists every page", () => {
  const listAnchors = (path) =>
    parseNote(readPage(path)).sections.map(({ title }) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  for (const page of pages) {
    for (const [link, file, anchor] of readPage(page).matchAll(/\]\((?!http)([^)#]*)(?:#([^)]+))?\)/g)) {
      const target = file ? join(dirname(page), file) : page;
      expect(existsSync(target) && (!anchor || listAnchors(target).includes(anchor)), `${page}: ${link}`).toBe(true);
    }
    if (page !== "README.md") expect(readPage("README.md")).toContain(`](${page})`);
  }
});

test("every command that the manual shows exists, with its options", () => {
  const snippets = pages.flatMap((page) => readPage(page).match(/```(sh|text)\n.*?```|`[^`\n]+`/gs) ?? []);
  const lines = snippets.flatMap((snippet) => [...snippet.matchAll(/^(?:`|\$ )?reckon ([^`\n#>]*)/gm)]);
  expect(lines.length).toBeGreaterThan(50);
  for (const [line, rest] of lines.filter(([, rest]) => !/^[<-]/.test(rest))) {
    const [name, below, ...words] = rest.split(" -- ")[0].split(/[ [\]]+/);
    const top = program.commands.find((command) => command.name() === name);
    const command = top?.commands.find((command) => command.name() === below) ?? top;
    const unknown = [below, ...words].filter(
      (word) => /^--\w/.test(word) && word !== "--help" && !command?.options.some(({ long }) => long === word),
    );
    expect([Boolean(command), unknown], line).toEqual([true, []]);
  }
});

test("every file that a shipped page links to is in the package", () => {
  const shipped = ["README.md", "LICENSE", ...JSON.parse(readPage("package.json")).files];
  const targets = pages.flatMap((page) =>
    Array.from(readPage(page).matchAll(/\]\((?!http)([^)#]+)/g), ([, file]) => join(dirname(page), file)),
  );
  expect(targets).toContain("CHANGELOG.md");
  expect(targets.filter((target) => !shipped.some((entry) => `${target}/`.startsWith(`${entry}/`)))).toEqual([]);
});
