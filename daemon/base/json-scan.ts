/** JSON.parse needs memory in proportion to these, and aborts the process when it runs out. */
export const MAX_JSON_DEPTH = 1000;
const MAX_JSON_CONTAINERS = 2_000_000;
/** A shorter text cannot exhaust memory, so it is not scanned. */
const MIN_SCANNED_CHARS = 64 << 10;

/** The index after the object or array that opens at `start`; -1 if it is unclosed at `end`, or over a limit. */
export function findJsonValueEnd(text: string, start: number, end = text.length): number {
  let depth = 0;
  let containerCount = 0;
  let isInString = false;
  for (let index = start; index < end; index++) {
    const character = text[index];
    if (isInString) {
      if (character === "\\") index++;
      else if (character === '"') isInString = false;
    } else if (character === '"') isInString = true;
    else if (character === "{" || character === "[") {
      if (++depth > MAX_JSON_DEPTH || ++containerCount > MAX_JSON_CONTAINERS) return -1;
    } else if ((character === "}" || character === "]") && --depth === 0) return index + 1;
  }
  return -1;
}

/** undefined if `text` is not valid JSON, or is over a limit. */
export function parseBoundedJson(text: string): unknown {
  if (text.length >= MIN_SCANNED_CHARS && findJsonValueEnd(text, 0) < 0) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
