/**
 * One spelling for each model, whatever provider, region, date or reasoning level surrounds it. Ids are then matched
 * exactly: `claude-opus-5` is a prefix of models with other prices.
 */
export function normalizeModelId(model: string): string {
  const id = model
    .toLowerCase()
    .replace(/^.*[/,]/, "")
    .replace(/(\[\w+\]|\(\w+\)|:(thinking|beta|nitro|floor|exacto))+$/, "")
    .replace(/^([a-z-]+\.)?(anthropic|openai|zai|minimax|moonshot(ai)?)(\.|--)/, "")
    .replace(/^(anthropic|openai|databricks|gemini|antigravity|kiro|copilot)[-:](?=claude-|gpt-)/, "")
    .replace(/(?<=^claude-\w+-.+)-v\d+(:\w+)*(?=@|$)/, "")
    // For other vendors such a suffix names another model, as in kimi-k2-thinking and mistral-medium.
    .replace(/(?<=^(claude|gpt)-.+)(-(thinking|none|minimal|low|medium|x?high|1m))+(?=(-\d{8})?$)/, "")
    .replace(/[-@](\d{8}|\d{4}-\d\d-\d\d|latest|default)$/, "")
    .replaceAll(".", "-");
  return id
    .replace(/^claude-([4-9](?:-\d)?)-([a-z]+)$/, "claude-$2-$1")
    .replace(/^claude-([a-z]+)-(3(?:-\d)?)$/, "claude-$2-$1")
    .replace(/^(claude-[a-z]+-\d+)-0$/, "$1");
}

/** What a cloud's regional endpoint charges, over the vendor's list price. */
export function getRegionalMultiplier(model: string): number {
  if (/(^|\/)us-gov(\.|-\w+-\d\/)/i.test(model)) return 1.2;
  const isRegional = /(^|\/)((?!global\.)[a-z-]+\.(anthropic|openai)\.|openai\.gpt-\d)|^azure\/(eu|us)\//i.test(model);
  // Bedrock has one price everywhere for the Claude models before 4.5.
  return isRegional && !/^claude-(3-|[a-z]+-4(-1)?$)/.test(normalizeModelId(model)) ? 1.1 : 1;
}

/** Whether `name` is a spelling of `model`, or the name of its family, such as `opus`. */
export function matchesModel(name: string, model: string): boolean {
  const [normalizedName, modelId] = [normalizeModelId(name), normalizeModelId(model)];
  return normalizedName === modelId || modelId.startsWith(`claude-${normalizedName}-`);
}

/** Whether `name` is a spelling of `model`, with or without `claude-`, or a word of it with no version, such as `opus`. */
export function matchesModelFilter(name: string, model: string): boolean {
  const [normalizedName, modelId] = [normalizeModelId(name), normalizeModelId(model)];
  return (
    [normalizedName, `claude-${normalizedName}`].includes(modelId) ||
    (!/\d/.test(normalizedName) && `-${modelId}-`.includes(`-${normalizedName}-`))
  );
}
