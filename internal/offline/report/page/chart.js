// What the chart over time and the route have in common: the frame, the pointer and zooming.

const margin = { top: 8, right: 8, bottom: 22 };
const leastSize = 50;
const leastDrag = 6;
/** Readings get dots once they have this many pixels each. */
const pixelsPerDot = 5;

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const coordinates = ([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`;
const linePath = (points) => points.map((point, i) => (i ? "L" : "M") + coordinates(point)).join("");
const dotPath = (points) => points.map((point) => `M${coordinates(point)}h0`).join("");

/** Says how far value is from low to high. Halving first keeps the largest numbers finite. */
const shareOf = (value, low, high) => (value / 2 - low / 2) / (high / 2 - low / 2);

const within = (value, size) => Math.min(Math.max(value, 0), size);

function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return [low, high];
}

/**
 * Draws layers, each {pipeline, series}: the first one's readings, and everyone's survivors as one consumer sees them.
 * A box is {left, right, bottom, top} in the data's units. A subclass gives each layer its xs and ys, and has:
 *
 *   whole()         the box around everything
 *   around(i)       a box in which reading i can be judged
 *   frame(box)      the box to show, for one that is asked for
 *   ticks()         {x, y}: lists of [value, label]
 *   visible(layer)  the indexes of its readings in view
 *   traces(layer)   {readings, survivors, reduced, outages}: paths, of which the last two may be left out
 *   distance(dx, dy), readingText(i), seenText(layer, seen, i) and caption(), for the pointer and the text below
 */
class Chart {
  /** The box that the user zoomed to, or null for the whole. */
  zoom = null;
  left = 48;

  constructor(container, layers, consumer, onDraw) {
    Object.assign(this, { container, layers, consumer, onDraw, main: layers[0] });
    this.svg = shape("svg", { role: "img", "aria-label": "The readings and their survivors" });
    this.tooltip = element("div", { className: "tooltip", hidden: true });
    container.replaceChildren(this.svg, this.tooltip);
    this.svg.onpointerdown = (event) => this.press(event);
    this.svg.onpointermove = (event) => this.move(event);
    this.svg.onpointerup = (event) => this.release(event);
    this.svg.onpointercancel = () => this.zoomTo(this.zoom);
    this.svg.onpointerleave = (event) => event.pointerType === "mouse" && this.unpoint();
    this.svg.ondblclick = () => this.zoomTo(null);
  }

  /** Returns the size of the plot. Even a hidden one has some, since scales and counts of ticks divide by it. */
  measure() {
    const { clientWidth, clientHeight } = this.container;
    return { width: Math.max(clientWidth - this.left - margin.right, leastSize), height: Math.max(clientHeight - margin.top - margin.bottom, leastSize) };
  }

  followSize() {
    const { width, height } = this.measure();
    if (width !== this.size.width || height !== this.size.height) this.draw();
  }

  /** Returns a point's place in pixels from the corner of the plot. */
  place(x, y) {
    const { view, size } = this;
    return [size.width * shareOf(x, view.left, view.right), size.height * shareOf(y, view.top, view.bottom)];
  }

  placeOf(layer, i) {
    return this.place(layer.xs[i], layer.ys[i]);
  }

  zoomTo(box) {
    this.zoom = box;
    this.dragStart = null;
    this.draw();
  }

  /** Zooms to a part of the view, given in shares of its width and height from the top left. */
  zoomToShares(left, right, top, bottom) {
    const { view } = this;
    const across = (share) => view.left + share * (view.right - view.left);
    const down = (share) => view.top + share * (view.bottom - view.top);
    const box = { left: across(left), right: across(right), top: down(top), bottom: down(bottom) };
    const whole = this.frame(this.whole());
    this.zoomTo(box.right - box.left < whole.right - whole.left ? box : null);
  }

  showWorst() {
    const { worst } = this.main.series.figures[this.consumer];
    this.zoomTo(this.around(worst));
    this.point(worst);
  }

  draw() {
    this.size = this.measure();
    this.view = this.frame(this.zoom ?? this.whole());
    const pixelsPerDigit = 7.5;
    this.left = 10 + pixelsPerDigit * Math.max(3, ...this.ticks().y.map(([, label]) => label.length));
    this.size = this.measure();
    this.view = this.frame(this.zoom ?? this.whole());
    this.inView = this.visible(this.main);
    this.marks = shape("g", {});
    const layers = this.layers.map((layer) => this.drawLayer(layer));
    const plot = shape("svg", this.size, ...layers.map((layer) => layer.readings), ...layers.map((layer) => layer.survivors), ...this.drawWorst(), this.marks);
    this.svg.replaceChildren(shape("g", { transform: `translate(${this.left} ${margin.top})` }, ...this.drawAxes(), plot));
    this.tooltip.hidden = true;
    this.onDraw();
  }

  drawAxes() {
    const { width, height } = this.size;
    const ticks = this.ticks();
    const halfLabel = 34;
    return [
      ...ticks.y.flatMap(([value, label]) => {
        const [, y] = this.place(this.view.left, value);
        return [shape("path", { class: "grid", d: `M0 ${y}H${width}` }), shape("text", { x: -6, y: y + 4, "text-anchor": "end" }, label)];
      }),
      ...ticks.x.flatMap(([value, label]) => {
        const [x] = this.place(value, this.view.top);
        const text = shape("text", { x, y: height + 17, "text-anchor": "middle" }, x + halfLabel > width + margin.right ? "" : label);
        return [shape("path", { class: "grid", d: `M${x} 0V${height}` }), text];
      }),
    ];
  }

  /** Returns the shapes of the main series' glitches and alarms. Only a chart over time has a place for them. */
  drawMarks() {
    return [];
  }

  drawLayer(layer) {
    const traces = this.traces(layer);
    const visible = layer === this.main ? this.inView : this.visible(layer);
    const dots = (indexes) => (indexes.length * pixelsPerDot > this.size.width ? "" : dotPath(Array.from(indexes, (i) => this.placeOf(layer, i))));
    // An overlay has the same readings, unless only one of the two goes by the device's time.
    const ownReadings = layer === this.main || layer.xs[0] !== this.main.xs[0];
    return {
      readings: !ownReadings ? "" : shape("g", {},
        shape("path", { class: "outages", d: traces.outages ?? "" }),
        ...(layer === this.main ? this.drawMarks() : []),
        shape("path", { class: "readings", d: traces.readings }),
        shape("path", { class: "readings dots", d: dots(visible) }),
        shape("path", { class: "reduced", d: traces.reduced ?? "" })),
      survivors: shape("g", { style: `color: ${layer.pipeline.colour}`, "data-pipeline": layer.pipeline.name },
        shape("path", { class: "survivors", d: traces.survivors }),
        shape("path", { class: "dots", d: dots(visible.filter((i) => layer.series.kept(i))) })),
    };
  }

  /** Rings the worst reading, and joins it to what the consumer took it to be. */
  drawWorst() {
    const { consumer, main: { series, xs, ys } } = this;
    const { max, worst } = series.figures[consumer];
    if (max === 0) return [];
    const [cx, cy] = this.placeOf(this.main, worst);
    const seen = this.place(series.longitudes ? series.seen(worst, consumer, xs) : xs[worst], series.seen(worst, consumer, ys));
    return [shape("path", { class: "worst", d: linePath([[cx, cy], seen]) }), shape("circle", { class: "worst", cx, cy, r: 6 })];
  }

  /** Returns where the pointer is in the plot, in pixels. */
  locate(event) {
    const corner = this.svg.getBoundingClientRect();
    return [within(event.clientX - corner.left - this.left, this.size.width), within(event.clientY - corner.top - margin.top, this.size.height)];
  }

  /** Returns the pixels from the drag's start to the pointer, or null if that is no drag. */
  dragged(event) {
    if (!this.dragStart) return null;
    const [[x0, y0], [x1, y1]] = [this.dragStart, this.locate(event)];
    if (this.distance(x1 - x0, y1 - y0) < leastDrag) return null;
    return { x: Math.min(x0, x1), y: Math.min(y0, y1), width: Math.abs(x1 - x0), height: Math.abs(y1 - y0) };
  }

  press(event) {
    if (event.button !== 0) return;
    this.svg.setPointerCapture(event.pointerId);
    this.dragStart = this.locate(event);
    this.move(event);
  }

  move(event) {
    const dragged = this.dragged(event);
    this.unpoint();
    if (dragged) this.marks.append(shape("rect", { class: "dragged", ...dragged }));
    else if (this.inView.length) this.point(this.nearest(this.locate(event)));
  }

  release(event) {
    const box = this.dragged(event);
    const { width, height } = this.size;
    this.dragStart = null;
    if (box) this.zoomToShares(box.x / width, (box.x + box.width) / width, box.y / height, (box.y + box.height) / height);
  }

  nearest([x, y]) {
    let [best, least] = [this.inView[0], Infinity];
    for (const i of this.inView) {
      const place = this.placeOf(this.main, i);
      const distance = this.distance(place[0] - x, place[1] - y);
      if (distance < least) [best, least] = [i, distance];
    }
    return best;
  }

  point(i) {
    const { series } = this.main;
    const [cx, cy] = this.placeOf(this.main, i);
    const { max, worst } = series.figures[this.consumer];
    const line = (text, colour = "inherit") => element("div", { style: `color: ${colour}` }, text);
    this.marks.replaceChildren(shape("circle", { class: "pointed", cx, cy, r: 4 }));
    this.tooltip.replaceChildren(
      line(`${timeText(series.times[i])} UTC`),
      line(`${this.readingText(i)}, ${series.kept(i) ? "kept" : "discarded"}`),
      ...this.layers.map((layer) => line(`${layer.pipeline.name}: ${this.layerText(layer, i)}`, layer.pipeline.colour)),
      i === worst && max > 0 ? line(`The worst error: ${errorText(max, series.figures)}`) : "");
    this.tooltip.hidden = false;
    this.placeTooltip(this.left + cx, margin.top + cy);
  }

  /** Says what a layer's consumer has for the time of one of the main layer's readings. */
  layerText(layer, reading) {
    const { series, pipeline } = layer;
    if (!series.survivors.length) return "none survived";
    const time = this.main.series.times[reading];
    const i = series.indexAt(time, reading);
    const seen = (column) => series.seen(i, this.consumer, column, time);
    const text = (series.survivors.length < series.figures.kept ? "about " : "") + this.seenText(layer, seen, reading);
    if (series.unavailable(i, time)) return `no number (errors count it as ${text})`;
    return pipeline.worstDelay ? `${text} (worst delay ${pipeline.worstDelay})` : text;
  }

  /** Puts it beside a point, on the side with more room, and within the chart. */
  placeTooltip(x, y) {
    const gap = 16;
    const { offsetWidth: width, offsetHeight: height, style } = this.tooltip;
    const { clientWidth, clientHeight } = this.container;
    style.left = `${within(x > clientWidth / 2 ? x - gap - width : x + gap, clientWidth - width)}px`;
    style.top = `${within(y > clientHeight / 2 ? y - gap - height : y + gap, clientHeight - height)}px`;
  }

  unpoint() {
    this.marks.replaceChildren();
    this.tooltip.hidden = true;
  }
}

const errorText = (size, figures) => (figures.kept === 0 ? "-" : amount(size) + (figures.points.longitudes ? " m" : ""));
