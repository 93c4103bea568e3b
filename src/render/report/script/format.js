// Numbers as the page writes them. words.rs does the same for the tables.

/** @param {number} value */
function grouped(value, decimals = 0) {
  return value.toLocaleString("en", { maximumFractionDigits: decimals });
}

/**
 * `950 ns`, `3.41 µs`. It has enough decimals to show a change of `resolution`.
 * @param {number} nanoseconds
 */
function duration(nanoseconds, resolution = nanoseconds / 1000) {
  const power = clamp(Math.floor(Math.log10(Math.abs(nanoseconds)) / 3), 0, 3);
  const size = 1000 ** power;
  const decimals = clamp(Math.ceil(Math.log10(size / resolution)), 0, 3 * power);
  return `${grouped(nanoseconds / size, decimals)} ${["ns", "µs", "ms", "s"][power]}`;
}

/**
 * The least of 1, 2, 5, 10, 20 and so on that is not below `value`.
 * @param {number} value
 */
function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * ([1, 2, 5].find((factor) => power * factor >= value) ?? 10);
}
