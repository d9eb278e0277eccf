/** A map of at most `capacity` entries. Setting an entry makes it the newest; the oldest is evicted first. */
export class LruCache<Key, Value> extends Map<Key, Value> {
  readonly #capacity: number;

  constructor(capacity: number) {
    super();
    this.#capacity = capacity;
  }

  override set(key: Key, value: Value): this {
    this.delete(key);
    super.set(key, value);
    for (const oldestKey of this.keys()) {
      if (this.size <= this.#capacity) break;
      this.delete(oldestKey);
    }
    return this;
  }

  override getOrInsertComputed(key: Key, compute: (key: Key) => Value): Value {
    const value = super.getOrInsertComputed(key, compute);
    this.set(key, value);
    return value;
  }
}
