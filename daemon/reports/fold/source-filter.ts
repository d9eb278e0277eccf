import { ReckonError } from "../../../proto/error.ts";
import { isInsideDirectory } from "../../../proto/home.ts";
import { resolveProjectPath, resolveRealPath } from "../../base/paths.ts";
import type { RequestRow } from "../../model/rows.ts";
import type { Thread } from "../../model/thread.ts";
import type { ReadContext } from "../../store/context.ts";
/** Selects history by the agent directory that it was read from. Each account has its own directory. */
export class SourceFilter {
  /** The directories in the store that are not selected. */
  readonly excludedDirectories: string[];
  readonly #selectedIds: string[];

  /** `source` is a directory or `all`. By default, it selects the directories that this process reads. */
  constructor({ store, sources }: ReadContext, source: string | undefined) {
    const stored = store.sources.list();
    const directories =
      source === undefined
        ? sources.listSourceDirectories()
        : source === "all"
          ? stored.map(({ directory }) => directory)
          : [resolveProjectPath(source, "source")];
    const [selected, excluded] = [true, false].map((isSelected) =>
      stored.filter(({ directory }) => directories.includes(directory) === isSelected),
    );
    if (source !== undefined && source !== "all" && !selected?.length) {
      const known = stored.map(({ directory }) => directory).join(", ");
      throw new ReckonError("not_found", `source: nothing was read from this directory (known: ${known || "none"})`);
    }
    this.#selectedIds = selected?.map(({ id }) => id) ?? [];
    this.excludedDirectories = excluded?.map(({ directory }) => directory) ?? [];
  }

  /** A request with no recorded source is always selected. */
  hasRequest({ sources }: Pick<RequestRow, "sources">): boolean {
    return (
      sources === null ||
      this.excludedDirectories.length === 0 ||
      sources.split(",").some((id) => this.#selectedIds.includes(id))
    );
  }

  hasPath(path: string): boolean {
    return !this.excludedDirectories.some((directory) => isInsideDirectory(directory, resolveRealPath(path)));
  }

  hasThread({ paths }: Thread): boolean {
    return paths.length === 0 || paths.some((path) => this.hasPath(path));
  }
}
