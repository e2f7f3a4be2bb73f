// Short forms of times and numbers, as the commands print them.

/** @type {[string, number][]} */
const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];

/** In its two largest units, such as 3m 20s. @param {number} seconds */
export function span(seconds) {
  const whole = Math.max(Math.round(seconds), 0);
  const first = UNITS.findIndex(([, size]) => whole >= size);
  const parts = UNITS.map(([unit, size], index) => ({
    unit,
    count: Math.floor((whole % (UNITS[index - 1]?.[1] ?? Infinity)) / size),
  }));
  const shown = parts.slice(first, first + 2).filter(({ count }) => count);
  return first < 0 ? "0s" : shown.map(({ unit, count }) => `${count}${unit}`).join(" ");
}

/** An estimated time, rounded more the further away it is. @param {number} at @param {number} now */
export function soon(at, now) {
  const seconds = at - now;
  if (seconds < 1.5) return "now";
  const step = seconds > 300 ? 60 : seconds > 30 ? 5 : 1;
  return `in ~${span(Math.round(seconds / step) * step)}`;
}

/** @param {number} at @param {number} now */
export const ago = (at, now) => `${span(now - at)} ago`;

/** @param {number} at @param {number} now */
export function clock(at, now) {
  const day = Math.abs(at - now) > 43200 ? /** @type {const} */ ({ month: "short", day: "numeric" }) : {};
  return new Date(at * 1000).toLocaleString([], { ...day, hour: "2-digit", minute: "2-digit" });
}

/** @param {number} number */
export const count = (number) => number.toLocaleString("en");

/** Rounds a half to the even number, as the commands do. @param {number} part */
export function percent(part) {
  const nearest = Math.round(part * 100);
  return `${(part * 100) % 1 === 0.5 ? nearest - (nearest % 2) : nearest}%`;
}

/** @param {string} name */
export const resourceName = (name) => ({ cpu: "CPU", memory: "Memory" })[name] ?? name;

/** @param {Record<string, string>} request */
export const amounts = (request) =>
  Object.entries(request)
    .map(([name, text]) => (name === "memory" ? text : `${text} ${resourceName(name)}`))
    .join(" · ");

/** The job's estimated start or end, or how long it took. @param {JobRow} job @param {number} now */
export function timing(job, now) {
  if (job.finished) return job.started ? `took ${span(job.finished - job.started)}` : "never ran";
  if (job.underWay) {
    return job.estimatedEnd ? `ends ${soon(job.estimatedEnd, now)}` : `for ${span(now - (job.started ?? now))}`;
  }
  return job.estimatedStart ? `starts ${soon(job.estimatedStart, now)}` : "no estimate";
}

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Cuts out the middle, because names often differ only at their end. @param {string} text @param {number} most */
export function shortened(text, most) {
  if (text.length <= most) return text;
  const kept = Math.max(most - 1, 0);
  return `${text.slice(0, Math.ceil(kept / 2))}…${text.slice(text.length - Math.floor(kept / 2))}`;
}
