import { basename } from "node:path";

/** `rollout-<local time>-<thread id>[_<rollout id>].jsonl[.zst]` */
export function parseThreadId(path: string): string {
  return basename(path).replace(/^rollout-(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-)?|(_[\da-f-]{36})?\.jsonl(\.zst)?$/g, "");
}
