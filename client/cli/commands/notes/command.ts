import { resolve } from "node:path";
import type { Command } from "commander";
import { readNoteSections } from "../../../../daemon/index.ts";
import { sanitizeText } from "../../../../proto/format.ts";
import { estimateTokens } from "../../../../proto/token-estimate.ts";
import {
  addCommandWithJsonOption,
  addFilterOptions,
  parseExistingDirectory,
  resolveTimeOptions,
} from "../../options.ts";
import { formatJson } from "../../output/text.ts";
import { runApiCommandAndPrint } from "../../run-command.ts";
import { renderNotesScore, renderSectionList, renderSuggestedNotes } from "./render.ts";

const addDirectoryOption = (command: Command) =>
  command.option(
    "--dir <dir>",
    "a directory of notes; repeatable (default: the noteFolders setting)",
    (dir, before: string[] = []) => [...before, parseExistingDirectory(dir)],
  );

export function addNotesCommands(program: Command): void {
  const notes = program.command("notes").description("search Markdown notes, and read them by section");

  addCommandWithJsonOption(
    notes,
    "map <file>",
    "list a note's sections with their lines and tokens, but not their text",
  )
    .option("--model <id>", "estimate tokens for this model (default: that of the latest session)")
    .action(async (file, { json, model }) => {
      const note = await readNoteSections(resolve(file));
      await runApiCommandAndPrint({
        json,
        history: "available",
        async call(api) {
          const fit = await api.fit({ model });
          const estimateLineRangeTokens = (from: number, to: number) =>
            estimateTokens(Buffer.byteLength(note.getText({ from, to })), fit);
          const sections = note.sections.map(({ title, level, from, to }) => ({
            title,
            level,
            from,
            to,
            tokens: estimateLineRangeTokens(from, to),
          }));
          return { sections, tokens: estimateLineRangeTokens(1, note.lineCount), fit };
        },
        render: renderSectionList,
      });
    });

  addCommandWithJsonOption(notes, "section <file> <title...>", "print one section, with its subsections")
    .addHelpText(
      "after",
      '\nGive a title or part of one (case and accents are ignored), "Parent > Title", or @ and the line number.',
    )
    .action(async (file, words: string[], { json }) => {
      const note = await readNoteSections(resolve(file));
      const { title, from, to } = note.findSection(words.join(" "));
      const text = note.getText({ from, to });
      if (json) console.log(formatJson({ title, from, to, text }));
      else process.stdout.write(process.stdout.isTTY ? text.replace(/[^\n\t]+/g, sanitizeText) : text);
    });

  addDirectoryOption(
    addCommandWithJsonOption(notes, "suggest <text...>", "find the four notes that best match a text"),
  ).action((words: string[], { json, dir }) =>
    runApiCommandAndPrint({
      json,
      history: "available",
      call: (api) => api.suggestNotes({ text: words.join(" "), cwd: process.cwd(), folders: dir }),
      render: renderSuggestedNotes,
    }),
  );

  addFilterOptions(
    addDirectoryOption(
      addCommandWithJsonOption(
        notes,
        "score",
        "evaluate note suggestions on your transcripts, and show what notes cost",
      ),
    ),
  ).action(async ({ json, dir, ...options }) => {
    const request = { ...(await resolveTimeOptions(options)), folders: dir };
    await runApiCommandAndPrint({
      json,
      history: "complete",
      call: (api) => api.scoreNotes(request),
      render: renderNotesScore,
    });
  });
}
