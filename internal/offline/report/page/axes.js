// Chooses and labels the ticks of an axis. Times are milliseconds, shown in UTC.

const second = 1000;
const minute = 60 * second;
const hour = 60 * minute;
const day = 24 * hour;
const clockSteps = [
  ...[1, 2, 5, 15, 30].flatMap((n) => [n * second, n * minute]),
  ...[1, 2, 3, 6, 12].map((n) => n * hour),
  ...[1, 2, 7, 14].map((n) => n * day),
].sort((a, b) => a - b);

/** Returns the least of 1, 2 or 5 times a power of ten that is at least size. */
function roundStep(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * ([1, 2, 5].find((n) => n * power >= size) ?? 10);
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step) - first + 1;
  return Array.from({ length: Number.isFinite(count) ? count : 0 }, (_, i) => (first + i) * step);
}

/** Returns at most about count ticks, each as [value, label]. */
function valueTicks(low, high, count) {
  return multiples(roundStep(high / count - low / count), low, high).map((value) => [value, String(Number(value.toPrecision(14)))]);
}

function timeTicks(low, high, count) {
  const least = Math.max((high - low) / count, 1);
  const step = least < second / 2 ? roundStep(least) : clockSteps.find((step) => step >= least) ?? day * roundStep(least / day);
  return multiples(step, low, high).map((time) => {
    const [date, clock] = new Date(time).toISOString().split("T");
    if (time % day === 0) return [time, date];
    return [time, clock.slice(0, step < second ? 12 : step < minute ? 8 : 5)];
  });
}

const timeText = (time) => new Date(time).toISOString().replace("T", " ").replace(/(\.000)?Z/, "");

/** Gives so many significant digits, or all of the whole part, as the summary does. */
function amount(value, digits = 3) {
  const size = Math.abs(value);
  return String(size >= 10 ** (digits - 1) && size < 10 ** (digits + 6) ? Math.round(value) : Number(value.toPrecision(digits)));
}
