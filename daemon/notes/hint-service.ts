import { existsSync } from "node:fs";
import { formatCompact, sanitizeText } from "../../proto/format.ts";
import type { HookEvent } from "../../proto/hook.ts";
import { estimateTokens } from "../../proto/token-estimate.ts";
import { readSessionPrompts } from "../agents/session-prompts.ts";
import { LruCache } from "../base/lru-cache.ts";

import { resolveRealPath, toProjectRelativePath } from "../base/paths.ts";
import type { ReadContext } from "../store/context.ts";
import type { NoteService } from "./note-service.ts";
import { listNotesSinceCompaction, listPreloadedNotes, RECENT_PROMPTS } from "./notes-in-context.ts";

interface Conversation {
  prompts: string[];
  /** The notes that were suggested or attached since the compaction at `since`. */
  mentionedNotes: Set<string>;
  since: number;
}

const MAX_SESSIONS = 200;
/** Under 100 tokens, even for a path that tokenizes badly. */
const MAX_HINT_BYTES = 200;

/** What the plugin adds to a prompt. It keeps each session's last prompts, in memory alone. */
export class HintService {
  readonly #getContext: () => ReadContext;
  readonly #notes: NoteService;
  readonly #conversations = new LruCache<string, Promise<Conversation>>(MAX_SESSIONS);

  constructor(getContext: () => ReadContext, notes: NoteService) {
    this.#getContext = getContext;
    this.#notes = notes;
  }

  get isEnabled(): boolean {
    const { suggestNotes, noteFolders } = this.#getContext().settings;
    return suggestNotes && noteFolders.length > 0;
  }

  /** Starts loading the index and the session's earlier prompts, without blocking the hook. */
  preloadIndexAndPrompts(event: HookEvent, transcriptRead: Promise<unknown>): void {
    const directories = this.#notes.resolveDirectories(this.#getProjectDirectory(event));
    const conversation = transcriptRead.then(() => this.#getOrLoadConversation(event));
    Promise.all([this.#notes.refreshAndGetIndex(directories), this.#notes.getOrFitCharsPerToken(), conversation]).catch(
      () => {},
    );
  }

  /** Records the prompt, and marks the notes that the hint names as mentioned. null if no note is relevant. */
  async takeNoteHint(event: HookEvent): Promise<string | null> {
    const { sessionId, prompt = "" } = event;
    const project = this.#getProjectDirectory(event);
    const [conversation, { index: noteIndex, fit }] = [
      await this.#getOrLoadConversation(event),
      await this.#notes.getIndexAndScheduleRefresh(this.#notes.resolveDirectories(project)),
    ];
    if (conversation.prompts.at(-1) !== prompt)
      conversation.prompts = [...conversation.prompts, prompt].slice(-RECENT_PROMPTS);

    const { since, notes } = listNotesSinceCompaction(this.#getContext().store, sessionId);
    if (since !== conversation.since) Object.assign(conversation, { since, mentionedNotes: new Set() });
    for (const path of listPreloadedNotes(project, [prompt])) conversation.mentionedNotes.add(path);

    const hintEntries: string[] = [];
    const formatHint = (names: string[]) => `Notes that may help (tokens): ${names.join(", ")}`;
    for (const { path, bytes } of noteIndex.findRelevantNotes(
      conversation.prompts,
      new Set([...notes, ...conversation.mentionedNotes]),
    )) {
      const name = `${sanitizeText(toProjectRelativePath(resolveRealPath(event.cwd), path))} (~${formatCompact(estimateTokens(bytes, fit))})`;
      if (!existsSync(path) || Buffer.byteLength(formatHint([...hintEntries, name])) > MAX_HINT_BYTES) continue;
      hintEntries.push(name);
      conversation.mentionedNotes.add(path);
    }
    return hintEntries.length > 0 ? formatHint(hintEntries) : null;
  }

  #getProjectDirectory({ sessionId, cwd }: HookEvent): string {
    return this.#getContext().store.threads.find(sessionId)?.cwd ?? cwd;
  }

  /** A session that began before the daemon did has its earlier prompts in its transcript. */
  #getOrLoadConversation({ sessionId }: HookEvent): Promise<Conversation> {
    const loadConversation = async () => {
      const thread = this.#getContext().store.threads.find(sessionId);
      const earlierPrompts = thread ? await readSessionPrompts(thread).catch(() => []) : [];
      return {
        prompts: earlierPrompts.slice(-RECENT_PROMPTS).map(({ text }) => text),
        mentionedNotes: new Set<string>(),
        since: 0,
      };
    };
    return this.#conversations.getOrInsertComputed(sessionId, loadConversation);
  }
}
