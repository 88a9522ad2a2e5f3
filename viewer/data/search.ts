/** How many of the ascending `values` are at most `limit`, given that the first `low` are. */
export function countUpTo(
  values: ArrayLike<number>,
  limit: number,
  low = 0,
  high = values.length,
): number {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The same, and faster where the answer is close to `low`. */
export function countUpToNear(values: Float64Array, limit: number, low: number): number {
  let step = 16;
  for (; low + step < values.length && values[low + step] <= limit; step *= 2) low += step;
  return countUpTo(values, limit, low, Math.min(low + step, values.length));
}

export function clamp(value: number, low: number, high: number): number {
  return Math.max(low, Math.min(high, value));
}
