import type { PriceLookup } from "../model/price.ts";
import { normalizeModelId } from "./model-id.ts";
export const EXTENDED_WINDOW = 1_000_000;
const STANDARD_WINDOW = 200_000;

export const hasExtendedWindow = (model: string): boolean => /\[1m\]$/i.test(model);

/** The window that the agent uses, which for two models is less than the API allows. */
export function getModelWindow(getPrice: PriceLookup, model: string, at: number): number | null {
  if (hasExtendedWindow(model)) return EXTENDED_WINDOW;
  if (/^claude-(opus|sonnet)-4(-[56])?$/.test(normalizeModelId(model))) return STANDARD_WINDOW;
  return getPrice(model, at)?.window ?? null;
}
