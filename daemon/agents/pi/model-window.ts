import { existsSync, realpathSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { delimiter, isAbsolute, join } from "node:path";
import type { Env } from "../../../proto/home.ts";
import { asArray, asObject, asPositiveNumber } from "../../base/json.ts";
import { jsonFormat } from "../config/json.ts";
import { splitModelReference } from "../config/model-reference.ts";
import { readConfigFile } from "../config/read.ts";
import { getPiDirectory } from "./directory.ts";

/** The window that Pi assumes for a model, which is often less than the API's: 272k instead of 1.05M for gpt-5.5. */
export function readModelWindow(env: Env, modelReference: string | null): number | null {
  const [provider, modelId] = splitModelReference(modelReference);
  if (modelId === "") return null;
  const readPiConfigFile = (name: string) => readConfigFile(join(getPiDirectory(env), name), jsonFormat);
  const findModel = (models: unknown) =>
    asArray(models)
      .map(asObject)
      .findLast(({ id, type = "chat" }) => id === modelId && type === "chat");
  const configured = asObject(asObject(readPiConfigFile("models.json").providers)[provider]);
  const overridden = asPositiveNumber(asObject(asObject(configured.modelOverrides)[modelId]).contextWindow);
  const custom = findModel(configured.models);
  if (overridden !== null || custom) return overridden ?? asPositiveNumber(custom?.contextWindow);
  // Pi uses the newer of its downloaded and installed catalogues. Only the smaller window is safe under either, so the
  // downloaded one is never used alone: a reserve computed from a stale window could exceed the real one.
  const installedModels = listInstalledModels(env, provider);
  if (installedModels.length === 0) return null;
  const windows = [asObject(readPiConfigFile("models-store.json")[provider]).models, installedModels].flatMap(
    (models) => asPositiveNumber(findModel(models)?.contextWindow) ?? [],
  );
  return windows.length > 0 ? Math.min(...windows) : null;
}

/** Empty unless the `pi` on PATH was installed as a package. */
function listInstalledModels(env: Env, provider: string): unknown[] {
  const executable = (env.PATH ?? "")
    .split(delimiter)
    .map((directory) => join(directory, "pi"))
    .find((path) => isAbsolute(path) && existsSync(path));
  try {
    const manifest = executable && findPackageJSON("@earendil-works/pi-ai", realpathSync(executable));
    const modelsByApi = manifest
      ? readConfigFile(join(manifest, `../dist/providers/data/${provider}.json`), jsonFormat)
      : {};
    return Object.values(modelsByApi).flatMap((models) => Object.values(asObject(models)));
  } catch {
    return [];
  }
}
