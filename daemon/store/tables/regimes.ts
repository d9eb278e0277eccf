import type { Database, RootDatabase } from "lmdb";
import type { ConfigurationSnapshot, RegimeChangeRecord } from "../../model/regime.ts";

/** The regime changes that no transcript shows. */
export class RegimeTable {
  readonly #regimeChanges: Database<RegimeChangeRecord, number>;
  readonly #configurations: Database<ConfigurationSnapshot, string>;

  constructor(root: RootDatabase) {
    this.#regimeChanges = root.openDB({ name: "regimeChanges" });
    this.#configurations = root.openDB({ name: "configurations" });
  }

  list(): { number: number; regimeChange: RegimeChangeRecord }[] {
    return Array.from(this.#regimeChanges.getRange(), ({ key, value }) => ({ number: key, regimeChange: value }));
  }

  put(number: number, regimeChange: RegimeChangeRecord): void {
    this.#regimeChanges.putSync(number, regimeChange);
  }

  remove(number: number): void {
    this.#regimeChanges.removeSync(number);
  }

  add(regimeChange: RegimeChangeRecord): void {
    const [last = 0] = this.#regimeChanges.getKeys({ reverse: true, limit: 1 });
    this.put(last + 1, regimeChange);
  }

  getConfiguration(scopeKey: string): ConfigurationSnapshot | undefined {
    return this.#configurations.get(scopeKey);
  }

  putConfiguration(scopeKey: string, configuration: ConfigurationSnapshot): void {
    this.#configurations.putSync(scopeKey, configuration);
  }
}
