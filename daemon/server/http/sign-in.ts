import { createHmac, hash, randomBytes, timingSafeEqual } from "node:crypto";
import { DAY, MINUTE } from "../../../proto/duration.ts";
import { LruCache } from "../../base/lru-cache.ts";

const CODE_TTL_MS = 10 * MINUTE;
const KEY_TTL_MS = 7 * DAY;
const MAX_CODES = 100;

const computeDigest = (text: string) => hash("sha256", text, "buffer");
const isEqualInConstantTime = (a: string, b: string) => timingSafeEqual(computeDigest(a), computeDigest(b));

/**
 * Authenticates the dashboard without giving it the token. A link carries a single-use code, since links end up in
 * histories and process lists. The page exchanges the code for a key, which survives a restart and expires.
 */
export class SignIn {
  readonly #token: string;
  readonly #codes = new LruCache<string, number>(MAX_CODES);

  constructor(token: string) {
    this.#token = token;
  }

  isValidToken(bearer: string): boolean {
    return isEqualInConstantTime(bearer, this.#token);
  }

  createCode(): string {
    const code = randomBytes(18).toString("base64url");
    this.#codes.set(code, Date.now() + CODE_TTL_MS);
    return code;
  }

  consumeCodeIfValid(bearer: string): boolean {
    const expiresAt = this.#codes.get(bearer) ?? 0;
    return this.#codes.delete(bearer) && Date.now() < expiresAt;
  }

  createKey(): string {
    return this.#signKey(Date.now() + KEY_TTL_MS);
  }

  isValidKey(bearer: string): boolean {
    const expiresAt = Number.parseInt(bearer, 10);
    return Date.now() < expiresAt && isEqualInConstantTime(bearer, this.#signKey(expiresAt));
  }

  #signKey(expiresAt: number): string {
    return `${expiresAt}.${createHmac("sha256", this.#token).update(`page until ${expiresAt}`).digest("base64url")}`;
  }
}
