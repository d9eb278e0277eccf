import { expect, vi } from "vitest";

// These only bound a failure; a passing test waits for neither.
const POLL_TIMEOUT_MS = 30_000;
vi.setConfig({ testTimeout: 240_000, hookTimeout: 60_000 });

/** Retries `getValue` until the matcher passes. */
export const pollValue = (getValue, message = undefined) =>
  expect.poll(getValue, { timeout: POLL_TIMEOUT_MS, message });

/** Matches the text of `main` once it has more than its heading, and no part is loading. */
export const LOADED_VIEW_PATTERN = /^(?!.*Loading…)[^\n]+\n+\S/s;
