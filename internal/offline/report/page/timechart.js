// Draws values over time.

class TimeChart extends Chart {
  constructor(container, layers, consumer, onDraw) {
    super(container, layers.map((layer) => ({ ...layer, xs: layer.series.times, ys: layer.series.values })), consumer, onDraw);
  }

  whole() {
    const [left, right] = extent(this.layers.flatMap(({ xs }) => [xs[0], xs.at(-1)]));
    const room = (right - left) / 100 || second;
    return { left: left - room, right: right + room };
  }

  around(i) {
    const reach = 30;
    const { xs } = this.main;
    const half = Math.max(xs[i] - xs[Math.max(i - reach, 0)], xs[Math.min(i + reach, xs.length - 1)] - xs[i]);
    return { left: xs[i] - half, right: xs[i] + half };
  }

  /** Keeps within the series, and fits the values to all that is drawn there. */
  frame(box) {
    const whole = this.whole();
    const leastSpan = 1;
    const span = Math.min(Math.max(box.right - box.left, leastSpan), whole.right - whole.left);
    const left = Math.min(Math.max(box.left, whole.left), whole.right - span);
    const [low, high] = extent(this.layers.flatMap((layer) => this.valuesBetween(layer, left, left + span)));
    const room = high / 16 - low / 16 || Math.abs(high) / 16 || 1;
    return { left, right: left + span, bottom: Math.max(low - room, -Number.MAX_VALUE), top: Math.min(high + room, Number.MAX_VALUE) };
  }

  valuesBetween(layer, left, right) {
    const { series, ys } = layer;
    const [start, end] = this.range(layer, left, right);
    const edges = [Math.max(start - 1, 0), Math.min(end, ys.length - 1)];
    const seen = series.survivors.length ? edges.map((i) => series.seen(i, this.consumer, ys)) : [];
    return [...extent(ys.subarray(edges[0], edges[1] + 1)), ...seen];
  }

  /** Returns the first index from left, and the first past right. */
  range({ xs }, left, right) {
    return [firstWhere(xs.length, (i) => xs[i] >= left), firstWhere(xs.length, (i) => xs[i] > right)];
  }

  visible(layer) {
    const [start, end] = this.range(layer, this.view.left, this.view.right);
    return new Uint32Array(end - start).map((_, n) => start + n);
  }

  ticks() {
    const { view, size } = this;
    return { x: timeTicks(view.left, view.right, size.width / 85), y: valueTicks(view.bottom, view.top, size.height / 36) };
  }

  dragged(event) {
    const box = super.dragged(event);
    return box?.width >= leastDrag ? { ...box, y: 0, height: this.size.height } : null;
  }

  traces(layer) {
    const [start, end] = this.range(layer, this.view.left, this.view.right);
    const [first, last] = [Math.max(start - 1, 0), Math.min(end, layer.xs.length - 1)];
    const { series } = layer;
    const [outages, keptOutages] = [series.outages, series.keptOutages].map((all) => all.filter((outage) => this.canShow(outage)));
    return {
      readings: series.runs(first, last, outages).map((run) => this.readingsPath(layer, run)).join(""),
      survivors: series.runs(first, last, keptOutages).map((run) => this.survivorsPath(layer, run)).join(""),
      reduced: this.reducedPath(layer, first, last),
      outages: outages.map(({ start, end }) => `M${this.across(start)} 0V${this.size.height}H${this.across(end)}V0Z`).join(""),
    };
  }

  /** A glitch's value would flatten the chart, so it is a cross at the top. */
  drawMarks() {
    const { glitches, alarms } = marksOf(this.main);
    const { left, right } = this.view;
    const { height } = this.size;
    const bands = alarms.filter(({ start, end = right }) => start <= right && end >= left).map(({ start, end = right }) => {
      const from = this.across(start);
      return `M${from} 0V${height}H${Math.max(this.across(end), from + 1)}V0Z`;
    });
    const columns = new Set(glitches.filter(({ start }) => left <= start && start <= right).map(({ start }) => Math.round(this.across(start))));
    return [
      shape("path", { class: "alarms", d: bands.join("") }),
      shape("path", { class: "glitches", d: [...columns].map((x) => `M${x - 4} 3l8 8m0 -8l-8 8`).join("") }),
    ];
  }

  /** Returns a time's place in pixels, or the plot's edge if it is out of view. */
  across(time) {
    return within(this.place(time, this.view.top)[0], this.size.width);
  }

  canShow({ start, end }) {
    return this.across(end) - this.across(start) >= 1;
  }

  readingsPath(layer, { first, last }) {
    const trace = new Trace(this.size.width);
    for (let i = first; i <= last; i++) trace.add(this.placeOf(layer, i));
    return trace.path();
  }

  /** Draws what the consumer sees during a run of readings: steps, or lines. */
  survivorsPath(layer, { first, last, until }) {
    const { series, xs, ys } = layer;
    const { consumer } = this;
    if (!series.survivors.length) return "";
    const trace = new Trace(this.size.width);
    let held = series.seen(first, consumer, ys);
    trace.add(this.place(xs[first], held));
    for (const i of series.survivorsBetween(first + 1, last)) {
      if (consumer === "held") trace.add(this.place(xs[i], held));
      trace.add(this.placeOf(layer, i));
      held = ys[i];
    }
    trace.add(this.place(until, series.seen(last, consumer, ys, until)));
    return trace.path();
  }

  /** Underlines the stretches in which the page lacks readings. */
  reducedPath(layer, first, last) {
    const { height } = this.size;
    const x = (i) => this.across(layer.xs[i]);
    const stretches = [];
    for (let i = first + 1; i <= last; i++) {
      if (!layer.series.afterGap(i)) continue;
      if (stretches.length && x(i - 1) - stretches.at(-1)[1] < 1) stretches.at(-1)[1] = x(i);
      else stretches.push([x(i - 1), x(i)]);
    }
    return stretches.map(([from, to]) => `M${from} ${height - 2}H${to}`).join("");
  }

  /** Goes by time, but lets the pointer choose a peak among readings that share a few pixels. */
  distance(dx, dy) {
    return Math.abs(dx) + Math.abs(dy) / 30;
  }

  readingText(i) {
    return String(this.main.ys[i]);
  }

  /** Seen gives what the consumer has for one of the layer's columns. */
  seenText(layer, seen) {
    const value = seen(layer.ys);
    return String(this.consumer === "held" ? value : amount(value, 7));
  }

  caption() {
    const { xs } = this.main;
    const span = this.inView.length ? `, ${timeText(xs[this.inView[0]])} to ${timeText(xs[this.inView.at(-1)])} UTC` : "";
    return `${span}. Drag across the chart to zoom.`;
  }
}

/** A line from left to right that keeps only the first, lowest, highest and last point of each column of pixels. */
class Trace {
  columns = [];

  constructor(width) {
    this.width = width;
  }

  add(point) {
    const column = this.columns.at(-1);
    if (column && Math.floor(column.first[0]) === Math.floor(point[0])) {
      if (point[1] < column.top[1]) column.top = point;
      if (point[1] > column.bottom[1]) column.bottom = point;
      column.last = point;
    } else {
      this.columns.push({ first: point, top: point, bottom: point, last: point });
    }
  }

  path() {
    const points = this.columns.flatMap(({ first, top, bottom, last }) => [...new Set([first, ...[top, bottom].sort((a, b) => a[0] - b[0]), last])]);
    return linePath(points.map((point, i) => this.cut(point, point[0] < 0 ? points[i + 1] : points[i - 1])));
  }

  /** Moves a point outside the plot along its line to the edge, since browsers draw very long lines badly. */
  cut([x, y], neighbour) {
    const edge = Math.min(Math.max(x, -1), this.width + 1);
    if (edge === x || !neighbour || neighbour[0] === x) return [edge, y];
    return [edge, y + (neighbour[1] - y) * Math.min(shareOf(edge, x, neighbour[0]), 1)];
  }
}
