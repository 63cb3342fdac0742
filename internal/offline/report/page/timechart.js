// Draws values over time.

class TimeChart extends Chart {
  constructor(container, layers, onDraw) {
    super(container, layers.map((layer) => ({ ...layer, xs: layer.series.times, ys: layer.series.values })), onDraw);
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
    const { series, consumer, ys } = layer;
    const [start, end] = this.range(layer, left, right);
    const edges = [Math.max(start - 1, 0), Math.min(end, ys.length - 1)];
    const seen = series.survivors.length ? edges.map((i) => series.seen(i, consumer, ys)) : [];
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
    return box && { ...box, y: 0, height: this.size.height };
  }

  traces(layer) {
    const [start, end] = this.range(layer, this.view.left, this.view.right);
    const [first, last] = [Math.max(start - 1, 0), Math.min(end, layer.xs.length - 1)];
    const readings = new Trace(this.size.width);
    for (let i = first; i <= last; i++) readings.add(this.placeOf(layer, i));
    return { readings: readings.path(), survivors: this.survivorsPath(layer, first, last), reduced: this.reducedPath(layer, first, last) };
  }

  /** Draws what the consumer sees from one reading to another: steps, or lines. */
  survivorsPath(layer, first, last) {
    const { series, consumer, xs, ys } = layer;
    if (!series.survivors.length) return "";
    const trace = new Trace(this.size.width);
    let held = series.seen(first, consumer, ys);
    trace.add(this.place(xs[first], held));
    for (const i of series.survivors) {
      if (i <= first || i > last) continue;
      if (consumer === "held") trace.add(this.place(xs[i], held));
      trace.add(this.placeOf(layer, i));
      held = ys[i];
    }
    trace.add(this.place(xs[last], series.seen(last, consumer, ys)));
    return trace.path();
  }

  /** Underlines the stretches in which the page lacks readings. */
  reducedPath(layer, first, last) {
    const { width, height } = this.size;
    const x = (i) => within(this.placeOf(layer, i)[0], width);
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

  describe(i) {
    const { series, consumer, ys } = this.main;
    if (series.kept(i)) return [`${ys[i]}, kept`];
    const seen = series.survivors.length ? [`The consumer sees ${Number(series.seen(i, consumer, ys).toPrecision(7))}`] : [];
    return [`${ys[i]}, discarded`, ...seen];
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
