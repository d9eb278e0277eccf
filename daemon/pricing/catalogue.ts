import { findProvider, type MatchLogic, type ModelInfo } from "@pydantic/genai-prices";
import { normalizeModelId } from "./model-id.ts";

/** Some vendors also resell another's models, at other prices. The pattern matches the ids of a vendor's own. */
const VENDORS: Record<string, RegExp> = {
  ...{ anthropic: /^/, openai: /^/, deepseek: /^/, moonshotai: /^/, zai: /^/, "x-ai": /^/ },
  minimax: /^(minimax|m\d)/i,
  google: /^(gemini|gemma|genie)/,
  mistral: /^[a-z]+tral/,
};

const models = Object.entries(VENDORS).flatMap(([providerId, ownIds]) =>
  (findProvider({ providerId })?.models ?? []).filter(({ id }) => ownIds.test(id)),
);

/** The library's own matcher goes by prefix, so only its exact names are taken. */
function listExactNames(match: MatchLogic): string[] {
  if ("or" in match) return match.or.flatMap(listExactNames);
  return "equals" in match ? [match.equals] : [];
}

/** The build inlines this value, because the library takes longer to load than most commands take to run. */
export const catalogue: { models: Pick<ModelInfo, "prices" | "context_window">[]; indexesByName: [string, number][] } =
  {
    models: models.map(({ prices, context_window }) => ({ prices, context_window })),
    // A model's own id takes precedence over another's alias.
    indexesByName: [
      ...new Map([
        ...models.flatMap(({ match }, index) =>
          listExactNames(match).map((name) => [normalizeModelId(name), index] as const),
        ),
        // Without its date, a snapshot such as gpt-4o-2024-05-13 has the name of the current model, whose shorter id wins.
        ...[...models.entries()]
          .sort(([, a], [, b]) => b.id.length - a.id.length)
          .map(([index, { id }]) => [normalizeModelId(id), index] as const),
      ]),
    ],
  };
