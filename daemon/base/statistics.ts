/** The value below which a share `p` of an ascending list lies, interpolated. */
export function quantile(sorted: readonly number[], p: number): number {
  const position = (sorted.length - 1) * p;
  const below = sorted[Math.floor(position)] ?? Number.NaN;
  const above = sorted[Math.ceil(position)] ?? Number.NaN;
  return below + (above - below) * (position - Math.floor(position));
}

export const sortAscending = (values: readonly number[]): number[] => values.toSorted((a, b) => a - b);

export const median = (values: readonly number[]): number => quantile(sortAscending(values), 0.5);

export function minBy<T>(items: readonly T[], score: (item: T) => number): T | undefined {
  return items.reduce<T | undefined>(
    (best, item) => (best === undefined || score(item) < score(best) ? item : best),
    undefined,
  );
}

export const mean = (values: readonly number[]): number =>
  values.reduce((sum, value) => sum + value, 0) / values.length;

export function variance(values: readonly number[]): number {
  const average = mean(values);
  return values.reduce((sum, value) => sum + (value - average) ** 2, 0) / (values.length - 1);
}

/** Uniform numbers in [0, 1). */
export function createSeededRandom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    const remixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((remixed ^ (remixed >>> 16)) >>> 0) / 2 ** 32;
  };
}

/** A bootstrap sample: as many values, drawn with replacement. */
export const resample = <T>(values: readonly T[], random: () => number): T[] =>
  values.map((value) => values[Math.floor(random() * values.length)] ?? value);

/** The median error factor, given each estimate divided by its true value. */
export const computeMedianErrorFactor = (ratios: readonly number[]): number =>
  Number(Math.exp(median(ratios.map((ratio) => Math.abs(Math.log(ratio))))).toFixed(3));

/** Rounds to 13 significant digits, to remove floating-point error. */
export const roundFloatError = (value: number): number =>
  Number.isInteger(value) ? value : Number(value.toPrecision(13));

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export const sumBy = <T>(items: readonly T[], getValue: (item: T) => number): number =>
  items.reduce((total, item) => total + getValue(item), 0);
