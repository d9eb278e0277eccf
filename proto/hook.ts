import { type Static, Type } from "@sinclair/typebox";
import { Name, OneOf, Path, SessionId, StrictObject } from "./fields.ts";

/** What the plugin passes on of a Claude Code hook's payload. None of it is stored. */
export const HookEvent = StrictObject({
  event: OneOf(["SessionStart", "SessionEnd", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PreCompact", "Stop"]),
  sessionId: SessionId,
  cwd: Path("The agent's directory"),
  agentId: Type.Optional(Name("The subagent, if it is one")),
  cause: Type.Optional(Name("A start's source, an end's reason, or a compaction's trigger")),
  headless: Type.Optional(Type.Boolean({ description: "The session is non-interactive" })),
  prompt: Type.Optional(Type.String({ maxLength: 8000 })),
  read: Type.Optional(
    StrictObject({
      path: Path("The file"),
      whole: Type.Boolean({ description: "The whole file was requested or returned" }),
    }),
  ),
});
export type HookEvent = Static<typeof HookEvent>;

/** What the hook should print, in Claude Code's own format. */
export const HookAnswer = StrictObject({
  decision: Type.Optional(Type.Literal("block")),
  reason: Type.Optional(Type.String()),
  hookSpecificOutput: Type.Optional(Type.Record(Type.String(), Type.String())),
});
export type HookAnswer = Static<typeof HookAnswer>;
