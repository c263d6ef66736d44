// Figures, spelled as src/base/units.c spells them.

/** @typedef {(value: ?number) => string} Format */

/** @type {(format: (value: number) => string) => Format} */
const measured = format => value => (value === null ? "\u2013" : format(value));

/**
 * As printf does it, which rounds an exact half to the even digit.
 * @param {number} value
 * @param {0 | 1} decimals
 */
function fixed(value, decimals) {
    const scale = 10 ** decimals;
    const isHalf = Number.isInteger(value * 4) && Math.abs((value * scale) % 1) === 0.5;
    return (isHalf ? (2 * Math.round((value * scale) / 2)) / scale : value).toFixed(decimals);
}

/** @type {(value: number, unit: string) => string} */
const rounded = (value, unit) => `${fixed(value, Math.abs(value) < 99.95 ? 1 : 0)} ${unit}`;

const count = measured(value => value.toLocaleString("en-US"));
const percent = measured(part => `${fixed(100 * part, 1)}%`);

const size = measured(bytes => {
    if (Math.abs(bytes) < 1024) return `${bytes} B`;
    const units = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let value = bytes / 1024, unit = 0;
    for (; Math.abs(value) >= 1023.5 && unit + 1 < units.length; unit++) value /= 1024;
    return rounded(value, units[unit]);
});

const nanoseconds = measured(ns => {
    if (ns < 1e3) return ns ? `${ns} ns` : "0 s";
    if (ns < 999.5e3) return rounded(ns / 1e3, "us");
    if (ns < 999.5e6) return rounded(ns / 1e6, "ms");
    if (ns < 59.95e9) return rounded(ns / 1e9, "s");
    const seconds = Math.round(ns / 1e9), minutes = Math.floor(seconds / 60), hours = Math.floor(minutes / 60);
    const padded = (/** @type {number} */ number) => String(number).padStart(2, "0");
    if (!hours) return `${minutes}m ${padded(seconds % 60)}s`;
    if (hours < 48) return `${hours}h ${padded(minutes % 60)}m`;
    return `${Math.floor(hours / 24)}d ${padded(hours % 24)}h`;
});

const duration = measured(ms => nanoseconds(ms * 1e6));

/** @type {(format: Format) => Format} */
const signed = format => measured(value => (value > 0 ? "+" : "") + format(value));

/** @type {(before: ?number, after: ?number) => ?number} */
const difference = (before, after) => (before === null || after === null ? null : after - before);

/** @type {(ms: number) => string} */
const utc = ms => `${new Date(ms).toISOString().slice(0, 19).replace("T", " ")} UTC`;

/** @type {(number: number, noun: string) => string} */
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
