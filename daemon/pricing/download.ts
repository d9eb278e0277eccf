import { EnvHttpProxyAgent, interceptors, request } from "undici";
import writeFileAtomic from "write-file-atomic";
import { parseLiteLlmPrices } from "./litellm.ts";
import type { PriceList } from "./price-book.ts";

const MAX_BYTES = 32 << 20;
const TIMEOUT_MS = 30_000;

/**
 * Downloads LiteLLM's price list to `path`. This is the only request that leaves the machine, and it has no user data.
 */
export async function downloadPrices(url: string, path: string, now: number, signal: AbortSignal): Promise<PriceList> {
  const agent = new EnvHttpProxyAgent({
    maxResponseSize: MAX_BYTES,
    headersTimeout: TIMEOUT_MS,
    bodyTimeout: TIMEOUT_MS,
  });
  try {
    const dispatcher = agent.compose(interceptors.redirect({ maxRedirections: 3 }));
    const { statusCode, body } = await request(url, { dispatcher, signal });
    const text = await body.text();
    if (statusCode !== 200) throw new Error(`the price server answered ${statusCode}`);
    const list = { downloadedAt: now, models: parseLiteLlmPrices(JSON.parse(text)) };
    if (list.models.length === 0) throw new Error("the price list names no models");
    await writeFileAtomic(path, JSON.stringify(list), { mode: 0o600 });
    return list;
  } finally {
    await agent.destroy();
  }
}
