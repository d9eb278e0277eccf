export const getProjectSlug = (cwd: string): string => cwd.replace(/[^a-zA-Z0-9]/g, "-");

/** `fileName` is relative to `projects/`. */
export function parseTranscriptPath(fileName: string) {
  const parts = fileName.replace(/\.jsonl(\.record)?$/, "").split("/");
  const baseName = parts.at(-1) ?? "";
  const subagentsIndex = parts.indexOf("subagents", 1);
  const file = { slug: parts[0], isCallRecord: fileName.endsWith(".record"), isSubagent: true };
  // Leaving the slug out keeps a thread's identity when /cd moves its file.
  if (subagentsIndex > 0)
    return { ...file, thread: parts.slice(subagentsIndex - 1).join("/"), parent: parts[subagentsIndex - 1] ?? null };
  // Before 2.1.2 subagent files lay beside the sessions, and only their lines name the parent.
  if (baseName.startsWith("agent-")) return { ...file, thread: parts.join("/"), parent: null };
  return { ...file, thread: baseName, parent: null, isSubagent: false };
}
