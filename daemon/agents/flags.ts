import { hash } from "node:crypto";
import { ReckonError } from "../../proto/error.ts";
/** A command-line flag with the words that follow it, up to the next flag. */
export interface Flag {
  name: string;
  values: string[];
}

/** Groups `words` by flag. `--name=value`, like `-nvalue`, has the same result as `--name value`. */
export function parseFlagList(words: string[]): Flag[] {
  const flags: Flag[] = [];
  for (const word of words) {
    const [, name, value] = /^(--[\w-]+)(?:=(.*))?$/s.exec(word) ?? /^(-[a-zA-Z])=?(\S+)?$/.exec(word) ?? [];
    const lastFlag = flags.at(-1);
    if (name) flags.push({ name, values: value === undefined ? [] : [value] });
    else if (lastFlag) lastFlag.values.push(word);
    else flags.push({ name: word, values: [] });
  }
  return flags;
}

/** A single value that starts with a dash would be taken for a flag, so it is joined to its name. */
export const formatFlagList = (flags: Flag[]): string[] =>
  flags.flatMap(({ name, values }) =>
    values.length === 1 && values[0]?.startsWith("-") ? `${name}=${values[0]}` : [name, ...values],
  );

export const findFlag = (flags: Flag[], names: string[]): Flag | undefined =>
  flags.findLast(({ name }) => names.includes(name));

export const omitFlags = (flags: Flag[], names: string[]): Flag[] => flags.filter(({ name }) => !names.includes(name));

export function assertNoSessionFlag(flags: Flag[], names: string[]): void {
  const flag = findFlag(flags, names);
  if (flag)
    throw new ReckonError(
      "invalid",
      `flags: ${flag.name} would override the route; name a session as a candidate instead`,
    );
}

/** A name for the flags among `names`, which a resumed session keeps. It is a hash, since they may hold a prompt. */
export function hashProfileFlags(flags: Flag[], names: string[]): string | undefined {
  const found = flags.filter(({ name }) => names.includes(name));
  return found.length > 0 ? `flags-${hash("sha256", JSON.stringify(found), "hex").slice(0, 8)}` : undefined;
}
