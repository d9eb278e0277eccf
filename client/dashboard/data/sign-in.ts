import { PAGE_KEY_PATH } from "../../../proto/endpoint-paths.ts";

const KEY_STORAGE_NAME = "reckon-key";
const TAB_REPLY_TIMEOUT_MS = 300;

/** Reaches only this origin's open tabs, so the key is never written to disk. A null message requests the key. */
const keyChannel = new BroadcastChannel(KEY_STORAGE_NAME);

export const getApiKey = (): string | null => sessionStorage.getItem(KEY_STORAGE_NAME);

/** Gets a key from the link of `reckon open`, or else from another tab. `onKeyReceived` is called when one arrives later. */
export async function signIn(onKeyReceived: () => void): Promise<void> {
  const keyReceived = Promise.withResolvers<void>();
  keyChannel.onmessage = ({ data }) => {
    if (data === null) {
      if (getApiKey()) keyChannel.postMessage({ key: getApiKey(), isNew: false });
    } else if (data.isNew || !getApiKey()) {
      sessionStorage.setItem(KEY_STORAGE_NAME, data.key);
      keyReceived.resolve();
      onKeyReceived();
    }
  };
  addEventListener(
    "hashchange",
    async ({ oldURL }) => (await redeemSignInCode(new URL(oldURL).hash)) && onKeyReceived(),
  );
  await redeemSignInCode("");
  if (getApiKey()) return;
  keyChannel.postMessage(null);
  setTimeout(keyReceived.resolve, TAB_REPLY_TIMEOUT_MS);
  await keyReceived.promise;
}

/** Exchanges a code in the URL for a key, and goes back to `previousHash`. Returns whether there was a code. */
async function redeemSignInCode(previousHash: string): Promise<boolean> {
  const code = /^#code=([\w-]+)$/.exec(location.hash)?.[1];
  if (!code) return false;
  history.replaceState(null, "", `/${previousHash}`);
  const response = await fetch(PAGE_KEY_PATH, { method: "POST", headers: { authorization: `Bearer ${code}` } }).catch(
    () => null,
  );
  if (!response?.ok) return true;
  const { key } = await response.json();
  sessionStorage.setItem(KEY_STORAGE_NAME, key);
  keyChannel.postMessage({ key, isNew: true });
  return true;
}
