// Numbers and times as people read them.

export const whole = new Intl.NumberFormat("en").format;
export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const percent = (share) => `${Math.floor(100 * share)}%`;
export const plural = (n, noun) => `${compact(n)} ${noun}${n === 1 ? "" : "s"}`;
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const mean = (numbers) => sum(numbers) / numbers.length;

export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");
export const between = (from, to) => duration(Math.max(0, Math.round((new Date(to) - new Date(from)) / 1000)));

const rounded = new Intl.NumberFormat("en", { maximumFractionDigits: 1 }).format;

// Writes value in the largest of units that it reaches.
function scaled(value, units) {
  const [size, unit] = units.findLast(([size]) => value >= size) ?? units[0];
  return `${rounded(value / size)}\u00a0${unit}`;
}

export const duration = (seconds) => scaled(seconds, [[1e-3, "ms"], [1, "s"], [60, "min"], [3600, "h"], [86400, "d"]]);
export const bytes = (n) => scaled(n, [[1, "B"], [1e3, "kB"], [1e6, "MB"], [1e9, "GB"]]);

// Shows control characters as escapes, so that a key cannot hide or reorder text.
export const visible = (text) =>
  text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
