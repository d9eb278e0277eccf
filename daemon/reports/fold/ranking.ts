export const DEFAULT_TOP = 10;

/** Keeps the items with the highest scores, and builds only those that might be among them. */
export class Ranking<Item> {
  readonly #size: number;
  #entries: { score: number; item: Item }[] = [];
  #minScore = -Infinity;

  constructor(size: number) {
    this.#size = size;
  }

  add(score: number, build: () => Item): void {
    if (score <= this.#minScore || this.#entries.push({ score, item: build() }) < 2 * this.#size) return;
    this.#sortAndTruncate();
    this.#minScore = this.#entries.at(-1)?.score ?? -Infinity;
  }

  listTop(): Item[] {
    this.#sortAndTruncate();
    return this.#entries.map(({ item }) => item);
  }

  #sortAndTruncate(): void {
    this.#entries = this.#entries.sort((a, b) => b.score - a.score).slice(0, this.#size);
  }
}
