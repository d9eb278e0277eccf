import type { Database, RootDatabase } from "lmdb";
import type { Checkout, LabelRuleRecord } from "../../model/attribution.ts";
import { hashKey } from "../keys.ts";

export class AttributionTable {
  readonly #checkouts: Database<Checkout & { cwd: string }, string>;
  readonly #labelRules: Database<LabelRuleRecord, number>;

  constructor(root: RootDatabase) {
    this.#checkouts = root.openDB({ name: "checkouts" });
    this.#labelRules = root.openDB({ name: "labelRules" });
  }

  getCheckout(cwd: string): Checkout | undefined {
    return this.#checkouts.get(hashKey(cwd));
  }

  listCheckouts(): (Checkout & { cwd: string })[] {
    return Array.from(this.#checkouts.getRange(), ({ value }) => value);
  }

  putCheckout(cwd: string, checkout: Checkout): void {
    this.#checkouts.putSync(hashKey(cwd), { ...checkout, cwd });
  }

  /** Newest first. */
  listLabelRules(): (LabelRuleRecord & { number: number })[] {
    return Array.from(this.#labelRules.getRange({ reverse: true }), ({ key, value }) => ({ ...value, number: key }));
  }

  addLabelRule(rule: LabelRuleRecord): void {
    this.#labelRules.putSync((this.listLabelRules()[0]?.number ?? 0) + 1, rule);
  }

  removeLabelRule(ruleNumber: number): void {
    this.#labelRules.removeSync(ruleNumber);
  }
}
