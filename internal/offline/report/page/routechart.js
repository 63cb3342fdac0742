// Draws positions as a map without a background: north is up, and a metre is as long either way.

const metresPerDegree = 111195;

/** Returns the length of a degree of longitude, as a share of that at the equator. */
const narrowingAt = (latitude) => Math.max(Math.cos((latitude * Math.PI) / 180), 0.01);

/** Returns longitudes that run on across the date line instead of jumping. */
function unwrapped(longitudes) {
  let before = longitudes[0];
  return longitudes.map((longitude) => (before = longitude + 360 * Math.round((before - longitude) / 360)));
}

class RouteChart extends Chart {
  constructor(container, layers, consumer, onDraw) {
    super(container, layers.map((layer) => ({ ...layer, xs: unwrapped(layer.series.longitudes), ys: layer.series.values })), consumer, onDraw);
  }

  /** Returns the box around some places, with room to spare. */
  boxOf(xs, ys, spare) {
    const [[left, right], [bottom, top]] = [extent(xs), extent(ys)];
    const [across, up] = [(right - left) * spare, (top - bottom) * spare];
    return { left: left - across, right: right + across, bottom: bottom - up, top: top + up };
  }

  whole() {
    return this.boxOf(this.main.xs, this.main.ys, 0.05);
  }

  around(i) {
    const { series, xs, ys } = this.main;
    const near = (column) => [...column.subarray(Math.max(i - 5, 0), i + 6), series.seen(i, this.consumer, column)];
    return this.boxOf(near(xs), near(ys), 0.3);
  }

  frame(box) {
    const { width, height } = this.size;
    const [x, y] = [(box.left + box.right) / 2, (box.bottom + box.top) / 2];
    const narrowing = narrowingAt(y);
    const leastMetres = 5;
    const degreesPerPixel = Math.max(((box.right - box.left) * narrowing) / width, (box.top - box.bottom) / height, leastMetres / metresPerDegree / width);
    const [across, up] = [(degreesPerPixel * width) / narrowing / 2, (degreesPerPixel * height) / 2];
    return { left: x - across, right: x + across, bottom: y - up, top: y + up };
  }

  /** Returns a bit for each side of the view that a position lies beyond. */
  sides({ xs, ys }, i) {
    const { left, right, bottom, top } = this.view;
    return (xs[i] < left) | ((xs[i] > right) << 1) | ((ys[i] < bottom) << 2) | ((ys[i] > top) << 3);
  }

  visible(layer) {
    return Uint32Array.from(layer.xs.keys()).filter((i) => !this.sides(layer, i));
  }

  ticks() {
    const { view, size } = this;
    const wrapped = (longitude) => Number((longitude - 360 * Math.round(longitude / 360)).toFixed(8));
    return {
      x: valueTicks(view.left, view.right, size.width / 90).map(([value]) => [value, `${wrapped(value)}°`]),
      y: valueTicks(view.bottom, view.top, size.height / 50).map(([value, label]) => [value, `${label}°`]),
    };
  }

  traces(layer) {
    const { series } = layer;
    const indexes = Uint32Array.from(layer.xs.keys());
    const runs = (outages) => series.runs(0, series.length - 1, outages);
    return {
      readings: runs(series.outages).map(({ first, last }) => this.path(layer, indexes.subarray(first, last + 1))).join(""),
      survivors: runs(series.keptOutages).map(({ first, last }) => this.path(layer, series.survivorsBetween(first, last))).join(""),
    };
  }

  /** Leaves out legs that lie to one side of the view, and moves of less than a pixel. */
  path(layer, indexes) {
    let [path, before, pen] = ["", null, null];
    for (const i of indexes) {
      if (before === null || this.sides(layer, before) & this.sides(layer, i)) {
        pen = null;
      } else {
        if (!pen) path += `M${coordinates((pen = this.placeOf(layer, before)))}`;
        const place = this.placeOf(layer, i);
        if (this.distance(place[0] - pen[0], place[1] - pen[1]) >= 1) path += `L${coordinates((pen = place))}`;
      }
      before = i;
    }
    return path;
  }

  distance(dx, dy) {
    return Math.hypot(dx, dy);
  }

  readingText(i) {
    const { values, longitudes } = this.main.series;
    return `${values[i]}, ${longitudes[i]}`;
  }

  /** Says how far the consumer's position is from reading i. */
  seenText(layer, seen, i) {
    const { xs, ys } = this.main;
    const degrees = Math.hypot((seen(layer.xs) - xs[i]) * narrowingAt(ys[i]), seen(layer.ys) - ys[i]);
    return `${amount(degrees * metresPerDegree)} m off`;
  }

  caption() {
    const metres = ((this.view.top - this.view.bottom) * metresPerDegree * this.size.width) / this.size.height;
    return `, which is ${metres < 1000 ? `${amount(metres)} m` : `${amount(metres / 1000)} km`} wide. Drag a box to zoom.`;
  }
}
