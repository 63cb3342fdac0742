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

  /** Returns what a consumer takes reading i to be, in a column with an item for each reading. */
  seen(i, consumer, column) {
    const [from, to] = this.survivorsAround(i);
    const span = this.times[to] - this.times[from];
    const share = consumer === "lines" && span > 0 ? (this.times[i] - this.times[from]) / span : 0;
    return column[from] * (1 - share) + column[to] * share;
  }
}
