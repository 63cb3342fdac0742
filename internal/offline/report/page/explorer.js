// Lets the reader choose a pipeline, field and group, and shows the choice.

const groupsPerPage = 10;
const layerColours = 5;

const groupName = (series) => series.group || "All messages";
const cells = (...contents) => contents.map((content) => element("td", {}, content));
const link = (text, title, onclick) => element("button", { className: "link", title, onclick }, text);
const sameField = (a, b) => a.route === b.route && a.name.replace(/^payload\./, "") === b.name.replace(/^payload\./, "");
const ownConsumer = (pipeline) => (pipeline.drawsLines ? "lines" : "held");

function onlyRises(series) {
  return unpackColumn(series.points.values).every((value, i, values) => i === 0 || value >= values[i - 1]);
}

function keptText({ kept, readings }) {
  return `${number(kept)} (${amount((100 * kept) / readings)}%)`;
}

class Explorer {
  /** The names of the pipelines that are ticked for overlay. */
  overlaid = new Set();
  listed = groupsPerPage;

  constructor(pipelines) {
    this.pipelines = pipelines;
    byId("pipeline").replaceChildren(...pipelines.map(({ name }) => new Option(name)));
    this.listen();
    this.linkCosts();
    this.choose(pipelines.find(({ fields }) => fields.length) ?? pipelines[0]);
  }

  listen() {
    byId("pipeline").onchange = ({ target }) => this.choose(this.pipelines[target.selectedIndex]);
    byId("field").onchange = ({ target }) => this.choose(this.pipeline, this.pipeline.fields[target.selectedIndex]);
    byId("consumer").onchange = () => this.show(this.series, this.chart.zoom);
    byId("search").oninput = () => this.listGroups(groupsPerPage);
    byId("more").onclick = () => this.listGroups(this.listed * 5);
    byId("worst").onclick = () => this.chart.showWorst();
    byId("zoom-in").onclick = () => this.chart.zoomToShares(0.25, 0.75, 0.25, 0.75);
    byId("zoom-out").onclick = () => this.chart.zoomToShares(-0.5, 1.5, -0.5, 1.5);
    byId("left").onclick = () => this.chart.zoomToShares(-0.5, 0.5, 0, 1);
    byId("right").onclick = () => this.chart.zoomToShares(0.5, 1.5, 0, 1);
    byId("up").onclick = () => this.chart.zoomToShares(0, 1, -0.5, 0.5);
    byId("down").onclick = () => this.chart.zoomToShares(0, 1, 0.5, 1.5);
    byId("reset").onclick = () => this.chart.zoomTo(null);
    new ResizeObserver(() => this.field && this.chart.size.width !== this.chart.width && this.chart.draw()).observe(byId("chart"));
  }

  /** Makes each field in the summary lead to its chart. The rows are in the order of the data. */
  linkCosts() {
    const rows = [...document.querySelectorAll("#costs tbody tr")];
    for (const pipeline of this.pipelines) {
      for (const field of pipeline.fields) {
        rows.shift().cells[1].replaceChildren(link(field.name, "Show this field", () => {
          this.choose(pipeline, field);
          this.reveal();
        }));
      }
    }
  }

  reveal() {
    byId("explorer").scrollIntoView({ block: "nearest" });
  }

  get consumer() {
    return byId("consumer").value;
  }

  /** Prefers the field that is shown already, and then one that is no clock or counter. */
  likelyField({ fields }) {
    const varies = (field) => field.route || !onlyRises(field.series[0]);
    return fields.find((field) => this.field && sameField(field, this.field)) ?? fields.find(varies) ?? fields[0];
  }

  choose(pipeline, field = this.likelyField(pipeline)) {
    if (pipeline !== this.pipeline) byId("consumer").value = ownConsumer(pipeline);
    Object.assign(this, { pipeline, field });
    byId("pipeline").selectedIndex = this.pipelines.indexOf(pipeline);
    byId("field").replaceChildren(...pipeline.fields.map((other) => new Option(other.name, other.name, false, other === field)));
    byId("description").textContent = pipeline.description;
    byId("unmeasured").textContent = field ? "" : `There is nothing to draw for ${pipeline.name}. ${pipeline.unmeasured}`;
    for (const part of document.querySelectorAll(".needs-field")) part.hidden = !field;
    if (field) this.show(this.ranked()[0], null);
  }

  /** Puts first the groups in which nothing survived, then the worst for the chosen consumer. */
  ranked() {
    const { consumer } = this;
    return this.field.series.toSorted((a, b) => Math.sign(a.kept) - Math.sign(b.kept) || b[consumer].max - a[consumer].max);
  }

  /** Returns the chosen pipeline, then those that took the same messages, each with its series. */
  peers() {
    const peers = [{ pipeline: this.pipeline, series: this.series }];
    for (const pipeline of this.pipelines.filter((other) => other !== this.pipeline)) {
      const candidates = pipeline.fields.find((field) => sameField(field, this.field))?.series ?? [];
      const series = candidates.find(({ input }) => input === this.series.input) ??
        candidates.find(({ group }) => pipeline.from === this.pipeline.from && group === this.series.group);
      if (series) peers.push({ pipeline, series });
    }
    return peers.map((peer, i) => ({ ...peer, colour: `var(--layer-${i % layerColours})`, drawn: i === 0 || this.overlaid.has(peer.pipeline.name) }));
  }

  show(series, zoom) {
    this.series = series;
    const peers = this.peers();
    byId("title").textContent = `${groupName(series)}: ${this.field.name}`;
    byId("layers").tBodies[0].replaceChildren(...peers.map((peer) => this.peerRow(peer)));
    byId("overlay-hint").hidden = peers.length === 1;
    byId("worst").disabled = series[this.consumer].max === 0;
    this.listGroups(this.listed);
    this.drawChart(zoom);
  }

  drawChart(zoom) {
    const layers = this.peers().filter(({ drawn }) => drawn).map(({ pipeline, series, colour }) => ({
      name: pipeline.name, series: new Series(series), colour, consumer: pipeline === this.pipeline ? this.consumer : ownConsumer(pipeline),
    }));
    byId("chart").classList.toggle("route", this.field.route);
    byId("up").hidden = byId("down").hidden = !this.field.route;
    this.chart = new (this.field.route ? RouteChart : TimeChart)(byId("chart"), layers, describeView);
    this.chart.zoomTo(zoom);
  }

  peerRow({ pipeline, series, colour, drawn }) {
    const tick = element("input", { type: "checkbox", checked: drawn, hidden: pipeline === this.pipeline });
    tick.onchange = () => {
      if (tick.checked) this.overlaid.add(pipeline.name);
      else this.overlaid.delete(pipeline.name);
      this.drawChart(this.chart.zoom);
    };
    const errors = [series.held.max, series.held.rms, series.lines.max, series.lines.rms].map((size) => errorText(size, series));
    return element("tr", {}, ...cells(element("label", { style: `color: ${colour}` }, tick, tick.hidden ? "● " : "", pipeline.name), keptText(series), ...errors));
  }

  listGroups(count) {
    this.listed = count;
    const wanted = byId("search").value.trim().toLowerCase();
    const found = this.ranked().filter((series) => groupName(series).toLowerCase().includes(wanted));
    const shown = found.slice(0, count);
    const { groups, series } = this.field;
    const room = groups > series.length ? ` The page has room for the worst ${number(series.length)} of ${number(groups)} groups.` : "";
    byId("groups").tBodies[0].replaceChildren(...shown.map((series) => this.groupRow(series)));
    byId("listed").textContent = (found.length ? `${number(shown.length)} of ${number(found.length)}.` : "No group has that in its name.") + room;
    byId("more").hidden = shown.length === found.length;
  }

  groupRow(series) {
    const { max, rms } = series[this.consumer];
    const open = () => {
      this.show(series, null);
      this.reveal();
    };
    const jump = () => {
      open();
      this.chart.showWorst();
    };
    const worst = max > 0 ? link(errorText(max, series), "Jump to this error", jump) : series.kept ? "0" : "none survived";
    const row = element("tr", { ariaCurrent: series === this.series },
      ...cells(link(groupName(series), "Show this group", open), number(series.readings), keptText(series), errorText(rms, series), worst));
    row.cells[1].className = row.cells[3].className = "wide";
    return row;
  }
}

/** Says what is in view, and whether that is every reading. */
function describeView(chart) {
  const { series } = chart.main;
  const { inView } = chart;
  const partial = !inView.length || inView.some((i) => series.afterGap(i) || series.afterGap(i + 1));
  const where = series.longitudes ? "in this view" : "in the underlined stretches";
  byId("in-view").textContent = `${number(inView.length)} ${inView.length === 1 ? "reading" : "readings"} in view${chart.caption()}`;
  byId("reduced").textContent = series.length < series.figures.readings && partial
    ? `Reduced ${where} to the lowest and highest readings: the page holds ${number(series.length)} of ${number(series.figures.readings)}. ` +
      "It has every reading around the worst error, and the figures count them all."
    : "";
  for (const id of ["zoom-out", "left", "right", "up", "down", "reset"]) byId(id).disabled = !chart.zoom;
}

loadPipelines().then((pipelines) => {
  byId("loading").hidden = true;
  document.querySelector("main").hidden = false;
  new Explorer(pipelines);
});
