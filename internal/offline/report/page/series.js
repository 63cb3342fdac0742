// Unpacks the report's data. points.go describes its form.

const markKept = 1;
const markAfterGap = 2;

async function loadPipelines() {
  const base64 = byId("data").dataset.packed.replaceAll("-", "+").replaceAll("_", "/");
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function unpackColumn({ scale, items }) {
  let sum = 0;
  return Float64Array.from(items, (item) => (scale ? (sum += item) / scale : item));
}

function unpackOutages(column) {
  const times = column ? unpackColumn(column) : [];
  return Array.from({ length: times.length / 2 }, (_, n) => ({ start: times[2 * n], end: times[2 * n + 1] }));
}

/** Returns the glitches and the alarms in a layer's group, each {text, start, end}. */
function marksOf({ pipeline, series }) {
  const own = (byGroup) => (Object.hasOwn(byGroup, series.figures.group) ? byGroup[series.figures.group] : []);
  return { glitches: own(pipeline.glitches), alarms: own(pipeline.alarms) };
}

/** Returns the first index up to length for which test is true, given that it stays true. */
function firstWhere(length, test) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** One field's readings in one group, in order of time, as far as the page holds them. */
class Series {
  constructor(data) {
    this.figures = data;
    this.times = unpackColumn(data.points.times);
    this.values = unpackColumn(data.points.values);
    this.longitudes = data.points.longitudes && unpackColumn(data.points.longitudes);
    this.length = this.times.length;
    /** The indexes of the survivors. */
    this.survivors = Uint32Array.from(this.times.keys()).filter((i) => this.kept(i));
    /** The times without a number, each {start, end}: in the input, and for a consumer of the survivors. */
    this.outages = unpackOutages(data.outages);
    this.keptOutages = unpackOutages(data.keptOutages);
  }

  kept(i) {
    return Boolean(this.figures.points.marks[i] & markKept);
  }

  afterGap(i) {
    return Boolean(this.figures.points.marks[i] & markAfterGap);
  }

  /** Returns the survivors on either side of a reading. At the ends, the nearest stands for both. */
  survivorsAround(i) {
    const next = firstWhere(this.survivors.length, (n) => this.survivors[n] > i);
    return [this.survivors[Math.max(next - 1, 0)], this.survivors[Math.min(next, this.survivors.length - 1)]];
  }

  survivorsBetween(first, last) {
    const { survivors } = this;
    return survivors.subarray(firstWhere(survivors.length, (n) => survivors[n] >= first), firstWhere(survivors.length, (n) => survivors[n] > last));
  }

  /** Returns the last reading up to a time, or else the first. Among several at that time it prefers likely. */
  indexAt(time, likely) {
    return this.times[likely] === time ? likely : Math.max(firstWhere(this.length, (i) => this.times[i] > time) - 1, 0);
  }

  /** Returns what a consumer takes a column's item to be at reading i, or at a time before the next. */
  seen(i, consumer, column, time = this.times[i]) {
    const [from, to] = this.survivorsAround(i);
    const span = this.times[to] - this.times[from];
    const share = consumer === "lines" && span > 0 ? within(time - this.times[from], span) / span : 0;
    return column[from] * (1 - share) + column[to] * share;
  }

  /** Says whether, at reading i or at a time before the next, the last survivor had no number. */
  unavailable(i, time) {
    const survives = this.kept(i) && this.times[i] === time;
    return !survives && this.keptOutages.some(({ start, end }) => start < time && time <= end);
  }

  /** Splits the readings from first to last at outages. Each run is {first, last, until}, with the time at which it ends. */
  runs(first, last, outages) {
    const runs = [];
    for (const { start, end } of outages) {
      if (end <= this.times[first] || start >= this.times[last]) continue;
      if (start >= this.times[first]) runs.push({ first, last: this.indexAt(start), until: start });
      first = firstWhere(this.length, (i) => this.times[i] >= end);
    }
    return first > last ? runs : [...runs, { first, last, until: this.times[last] }];
  }
}
