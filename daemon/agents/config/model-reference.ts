import { asIdentifier } from "../../base/json.ts";

/** `provider/model`, as Pi and OpenCode name a model in their settings. */
export function joinModelReference(provider: unknown, modelId: unknown): string | undefined {
  const names = [asIdentifier(provider), asIdentifier(modelId)];
  return names.includes(null) ? undefined : names.join("/");
}

/** A model's id may contain slashes, and a provider's may not. */
export function splitModelReference(reference: string | null): [provider: string, modelId: string] {
  const [provider = "", ...rest] = (reference ?? "").split("/");
  return [provider, rest.join("/")];
}
