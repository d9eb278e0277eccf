import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findSection, parseNote } from "../../../daemon/notes/sections.ts";
import { createTestApplication } from "../../support/application.ts";
import { runCli, runCliJson } from "../../support/process.ts";
import { createScratchEnvironment } from "../../support/scratch.ts";

const NOTE = [
  "---",
  "title: Guía",
  "# a comment in YAML",
  "---",
  "Some words first.",
  "# Guía de **instalación**",
  "## Configuración",
  "```sh",
  "# not a heading",
  "```",
  "### Examples",
  "> # nor is this",
  "",
  "部署说明",
  "--------",
  "先发布金丝雀。",
  "### Examples",
  "~~~",
  "## unclosed, so not a heading either",
];

describe("a note's sections", () => {
  test.each([
    ["LF", "", "\n"],
    ["CRLF and a BOM", "\ufeff", "\r\n"],
    ["CR alone", "", "\r"],
  ])("are the same with %s", async (_, bom, ending) => {
    const { dir, env } = createScratchEnvironment();
    writeFileSync(join(dir, "n.md"), bom + NOTE.join(ending) + ending);
    const { sections } = await runCliJson(env, "notes", "map", "n.md");
    expect(sections.map(({ title, from, to }) => [title, from, to])).toEqual([
      ["(top)", 5, 5],
      ["Guía de instalación", 6, 19],
      ["Configuración", 7, 13],
      ["Examples", 11, 13],
      ["部署说明", 14, 19],
      ["Examples", 17, 19],
    ]);
    // 18 bytes, at the default of 3.5 a token.
    expect(sections[0].tokens).toBe(6);
    expect((await runCli(env, "notes", "section", "n.md", "CONFIGURACION")).stdout).toBe(
      `${NOTE.slice(6, 13).join("\n")}\n`,
    );
  });

  test("are found by title, substring, title path or line, and an ambiguous title lists the choices", () => {
    const note = parseNote(NOTE.join("\n"));
    const found = ["guia de instalacio\u0301n", "部署", "## configuración > examples", "@17"].map(
      (title) => findSection(note, title).from,
    );
    expect(found).toEqual([6, 14, 11, 17]);
    expect(() => findSection(note, "examples")).toThrow(
      /Configuración > Examples" \(@11\), .*部署说明 > Examples" \(@17\)/,
    );
    expect(() => findSection(note, "not a heading")).toThrow("no section");
    const typed = parseNote("# What’s new — 2\n# Año\n# Ano");
    expect(["what's new - 2", "año", "ano"].map((title) => findSection(typed, title).from)).toEqual([1, 2, 3]);
  });

  test.each([
    ["a rule at the top is not front matter", "---\n\n# One\n\ntext\n\n---\n# Two\n", ["(top)", "One", "Two"]],
    ["TOML front matter", "+++\n# c\na = 1\n+++\n# One\n", ["One"]],
    ["a rule, and a link further down", "---\n\n# One\n\nSee https://x.y\n\n---\n# Two\n", ["(top)", "One", "Two"]],
    ["keys in any script", "---\n标题: 部署\n$schema: x\n---\n# One\n", ["One"]],
    ["a no-break space after the #", "#\u00a0One\n", ["One"]],
    ["an empty file has none", "", []],
  ])("%s", (_, text, titles) => {
    expect(parseNote(text).sections.map(({ title }) => title)).toEqual(titles);
  });

  test("a file that is missing or not UTF-8 is refused with the cause", async () => {
    const { dir, env } = createScratchEnvironment();
    writeFileSync(join(dir, "old.md"), "\ufeff# Guía", "utf16le");
    expect(await runCli(env, "notes", "map", "old.md")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("UTF-8"),
    });
    expect(await runCli(env, "notes", "map", "none.md")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("no such file"),
    });
  });

  test("of a 500-line note, the map and one section are under a fifth of it, at the fitted size", async () => {
    const app = createTestApplication();
    const session = app.claude().prompt();
    for (let i = 0; i < 4; i++) session.tool("Read", {}, { read: 20_000 + i * 4100, result: "x".repeat(8000) });
    const getSection = (n) =>
      `## Topic number ${n}\n\n${"A line of the sort that fills a project's notes, more or less.\n".repeat(17)}\n`;
    const text = Array.from({ length: 25 }, (_, n) => getSection(n)).join("");
    writeFileSync(join(app.dir, "n.md"), text);
    const printed = [
      await runCli(app.env, "notes", "map", "n.md"),
      await runCli(app.env, "notes", "section", "n.md", "topic number 7"),
    ];
    expect(text.split("\n")).toHaveLength(501);
    expect(printed[0].stdout).toMatch(/^~14k tokens \(2.0 characters a token, fitted\)\n1-20 ~546 ## Topic number 0\n/);
    expect(printed[0].stdout.length + printed[1].stdout.length).toBeLessThan(text.length / 5);
  });
});
