import type { DatabaseSync } from "node:sqlite";
import type { JsonObject } from "../../base/json.ts";
import { asArray, asObject, parseEmbeddedJson } from "../../base/json.ts";

/** A message of either version, with its parts. */
export interface Message {
  id: string;
  type: "prompt" | "assistant" | "compaction" | "idle" | "other";
  createdAt: number;
  data: JsonObject;
  parts: JsonObject[];
  bytes: number;
}

export interface MessageRow {
  id: string;
  type?: string;
  time_created: number;
  data: string;
}

/** Where one version of OpenCode keeps its conversations. */
export interface Schema {
  version: 1 | 2;
  sessionTable: string;
  messageTable: string;
  /** SQL conditions on the message `m`. */
  isPrompt: string;
  isResponse: string;
  order: string;
  createDecoder(database: DatabaseSync): (row: MessageRow) => Message;
}

const VERSION_1: Schema = {
  ...{ version: 1, sessionTable: "session", messageTable: "message", order: "time_created, id" },
  isPrompt: `m.data ->> 'role' = 'user' AND EXISTS (
    SELECT 1 FROM part WHERE message_id = m.id AND data ->> 'type' = 'text' AND data ->> 'synthetic' IS NOT 1)`,
  isResponse: "m.data ->> 'finish' IS NOT NULL",
  createDecoder(database) {
    const selectParts = database.prepare("SELECT data FROM part WHERE message_id = ? ORDER BY id");
    return (row) => {
      const texts = selectParts.all(row.id).map(({ data }) => String(data));
      const [data, parts] = [parseEmbeddedJson(row.data), texts.map(parseEmbeddedJson)];
      const isPrompt = parts.some(({ type, synthetic }) => type !== "compaction" && !synthetic);
      const responseType = data.summary === true ? "compaction" : "assistant";
      return {
        ...{ id: row.id, createdAt: row.time_created, data, parts },
        type: data.role === "assistant" ? responseType : isPrompt ? "prompt" : "other",
        bytes: texts.reduce((sum, text) => sum + text.length, row.data.length),
      };
    };
  },
};

const VERSION_2: Schema = {
  ...{ version: 2, sessionTable: "session_v2", messageTable: "session_message", order: "seq" },
  isPrompt: "m.type = 'user'",
  isResponse: "m.type = 'assistant' AND m.data ->> 'tokens' IS NOT NULL",
  createDecoder: () => (row) => {
    const data = parseEmbeddedJson(row.data);
    const { type } = row;
    return {
      ...{ id: row.id, createdAt: row.time_created, data, bytes: row.data.length },
      type:
        type === "user" ? "prompt" : type === "assistant" || type === "compaction" || type === "idle" ? type : "other",
      parts: asArray(data.content).map(asObject),
    };
  },
};

/** An upgrade leaves the old tables in place, and copies their messages under the same ids. */
export const SCHEMAS = [VERSION_1, VERSION_2];
