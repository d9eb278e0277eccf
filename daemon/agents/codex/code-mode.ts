import { parseExpressionAt } from "acorn";

/** A `tools.name(...)` in the JavaScript given to Codex's `exec` tool. */
export interface NestedCall {
  name: string;
  /** Its command and path arguments, if they are string literals. */
  fields: Record<string, string>;
}

const STRING = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'|`[^`\\]*(?:\\.[^`\\]*)*`/.source;
const FIELD = `["']?\\b(cmd|command|workdir|path)["']?\\s*:\\s*(${STRING})(?=\\s*[,}])`;
/** Comments and strings are matched only to skip text in them that resembles a call. */
const TOKEN = new RegExp(`\\btools\\.(\\w+)\\s*\\(|${FIELD}|(${STRING})|//[^\\n]*|/\\*.*?\\*/|[()]`, "gs");

/** The script's tool calls in source order, and the patches in its strings. Nothing is run, and it need not parse. */
export function extractCallsAndPatches(source: string): { calls: NestedCall[]; patches: string[] } {
  const calls: NestedCall[] = [];
  const patches: string[] = [];
  let depth = 0;
  for (const [token, name, field, value, text] of source.matchAll(TOKEN)) {
    if (name !== undefined) {
      calls.push({ name, fields: {} });
      depth = 1;
    } else if (field !== undefined && value !== undefined) {
      const call = depth > 0 ? calls.at(-1) : undefined;
      const parts = decodeStringLiteral(value);
      if (call && parts.length === 1) call.fields[field] = parts.join("");
    } else if (text?.includes("*** Begin Patch")) {
      patches.push(decodeStringLiteral(text)[0] ?? "");
    } else if (depth > 0 && token.length === 1) {
      depth += token === "(" ? 1 : -1;
    }
  }
  return { calls, patches };
}

/** A string literal's text. A template gives one part for each side of an interpolation. */
function decodeStringLiteral(literal: string): string[] {
  try {
    if (/^"[^\\]*(?:\\["\\nt][^\\]*)*"$/.test(literal)) return [JSON.parse(literal)];
    const node = parseExpressionAt(literal, 0, { ecmaVersion: "latest" });
    if (node.type === "TemplateLiteral") return node.quasis.map((part) => part.value.cooked ?? "");
    return node.type === "Literal" ? [String(node.value)] : [];
  } catch {
    return [];
  }
}
