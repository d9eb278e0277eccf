import type { Billing } from "../../proto/usage.ts";

const LOCAL_PROVIDER = /^(ollama|lm-?studio|llama[.-]?cpp|vllm|mlx|local)$/;
const SUBSCRIPTION_PROVIDER =
  /^(github-copilot|openai-codex|qwen-oauth|google-ai-ultra|opencode-go)$|-(coding|plan)(-|$)/;

const getProviderBilling = (provider: string): Billing | null =>
  LOCAL_PROVIDER.test(provider) ? "local" : SUBSCRIPTION_PROVIDER.test(provider) ? "subscription" : null;

/** The model's id, prefixed with its provider if that does not bill by the token. */
export const prefixNonMeteredProvider = (model: string, provider: string | null): string =>
  provider !== null && getProviderBilling(provider) ? `${provider}/${model}` : model;

/** null for a model that is billed by the token, as far as its id shows. */
export function getNonMeteredBillingKind(model: string): Billing | null {
  const separator = model.indexOf("/");
  return separator < 0 ? null : getProviderBilling(model.slice(0, separator));
}
