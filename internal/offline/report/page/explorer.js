// Lets the reader choose a pipeline, field and group, and shows the choice.

class Explorer {
  /** The pipelines that are ticked for overlay. */
  overlaid = new Set();
  /** Until the reader chooses a consumer, it is the one that the pipeline is meant for. */
  consumerChosen = false;
  /**
   * What the reader is looking at, which outlasts a change of pipeline or field: a series that stands
   * for its group, and a zoom for each kind of chart.
   */
  focus = null;

  constructor(pipelines) {
    this.pipelines = pipelines;
    this.groups = new GroupList(this);
    assignColours(pipelines);
    byId("pipeline").replaceChildren(...pipelines.map(({ name }) => new Option(name)));
    this.listen();
    this.linkCosts();
    this.choose(pipelines.find(({ fields }) => fields.length) ?? pipelines[0]);
  }

  listen() {
    byId("pipeline").onchange = ({ target }) => this.choose(this.pipelines[target.selectedIndex]);
    byId("field").onchange = ({ target }) => this.choose(this.pipeline, this.pipeline.fields[target.selectedIndex]);
    byId("consumer").onchange = () => {
      this.consumerChosen = true;
      this.show(this.series);
    };
    byId("worst").onclick = () => this.chart.showWorst();
    byId("zoom-in").onclick = () => this.chart.zoomToShares(0.25, 0.75, 0.25, 0.75);
    byId("zoom-out").onclick = () => this.chart.zoomToShares(-0.5, 1.5, -0.5, 1.5);
    byId("left").onclick = () => this.chart.zoomToShares(-0.5, 0.5, 0, 1);
    byId("right").onclick = () => this.chart.zoomToShares(0.5, 1.5, 0, 1);
    byId("up").onclick = () => this.chart.zoomToShares(0, 1, -0.5, 0.5);
    byId("down").onclick = () => this.chart.zoomToShares(0, 1, 0.5, 1.5);
    byId("reset").onclick = () => this.chart.zoomTo(null);
    new ResizeObserver(() => this.field && this.chart.followSize()).observe(byId("chart"));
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

  /** The last counts most, where the screen has no room for all. */
  reveal() {
    for (const id of ["explorer", "title", "chart"]) byId(id).scrollIntoView({ block: "nearest" });
  }

  get consumer() {
    return byId("consumer").value;
  }

  get chartKind() {
    return this.field.route ? "route" : "time";
  }

  focusOn(series) {
    this.focus = { series, zooms: { time: null, route: null } };
  }

  /** Returns the field's series for the group in focus, if it has one. */
  focusedIn(field) {
    return this.focus && seriesLike(field, this.focus.series);
  }

  openGroup(pipeline, series) {
    this.focusOn(series);
    this.choose(pipeline);
    this.reveal();
  }

  /** Keeps to the group in focus, and then to the field that was shown last. */
  nextField(pipeline) {
    const withGroup = pipeline.fields.filter((field) => this.focusedIn(field));
    const fields = withGroup.length ? withGroup : pipeline.fields;
    return fields.find((field) => this.lastField && sameField(field, this.lastField)) ?? likeliestField(fields);
  }

  choose(pipeline, field = this.nextField(pipeline)) {
    if (!this.consumerChosen) byId("consumer").value = pipeline.drawsLines ? "lines" : "held";
    // A change to an overlay swaps the two, so that the same comparison stays in view.
    if (this.overlaid.delete(pipeline)) this.overlaid.add(this.pipeline);
    Object.assign(this, { pipeline, field, lastField: field ?? this.lastField });
    byId("pipeline").selectedIndex = this.pipelines.indexOf(pipeline);
    byId("field").replaceChildren(...pipeline.fields.map((other) => new Option(other.name, other.name, false, other === field)));
    byId("description").textContent = pipeline.description;
    byId("unmeasured").textContent = field ? "" : `There is nothing to draw for ${pipeline.name}. ${pipeline.unmeasured}`;
    for (const part of document.querySelectorAll(".needs-field")) part.hidden = !field;
    if (!field) return;
    const series = this.focusedIn(field) ?? ranked(field, this.consumer)[0];
    if (!pipeline.fields.some((other) => this.focusedIn(other))) this.focusOn(series);
    this.show(series);
  }

  show(series) {
    this.series = series;
    this.peers = peersOf(this.pipelines, { pipeline: this.pipeline, field: this.field, series });
    byId("title").textContent = `${groupName(series)}: ${this.field.name}`;
    byId("layers").tBodies[0].replaceChildren(...this.peers.map((peer) => this.peerRow(peer)));
    byId("survivors-key").style.color = this.pipeline.colour;
    byId("overlay-hint").hidden = this.peers.length === 1;
    byId("delay-hint").hidden = !this.peers.some(({ pipeline }) => pipeline.worstDelay);
    byId("worst").disabled = series[this.consumer].max === 0;
    this.groups.list();
    this.drawChart();
  }

  drawChart() {
    const overlays = this.peers.filter(({ pipeline }) => this.overlaid.has(pipeline));
    const layers = [{ pipeline: this.pipeline, series: this.series }, ...overlays].map(({ pipeline, series }) => ({ pipeline, series: new Series(series) }));
    byId("chart").className = this.chartKind;
    byId("up").hidden = byId("down").hidden = !this.field.route;
    this.chart = new (this.field.route ? RouteChart : TimeChart)(byId("chart"), layers, this.consumer, () => this.followChart());
    this.chart.zoomTo(this.focusedIn(this.field) ? this.focus.zooms[this.chartKind] : null);
  }

  /** Where the field lacks the group in focus, another stands in. It takes the focus only if the reader zooms in on it. */
  followChart() {
    const { chart, field } = this;
    if (chart.zoom && !this.focusedIn(field)) this.focusOn(this.series);
    const standsIn = !this.focusedIn(field);
    if (!standsIn) this.focus.zooms[this.chartKind] = chart.zoom;
    byId("stand-in").textContent = standsIn ? `The page has no ${field.name} for ${groupName(this.focus.series)}, so it shows another group.` : "";
    describeView(chart);
  }

  peerRow({ pipeline, series }) {
    const chosen = pipeline === this.pipeline;
    const tick = element("input", { type: "checkbox", checked: this.overlaid.has(pipeline) });
    tick.onchange = () => {
      if (tick.checked) this.overlaid.add(pipeline);
      else this.overlaid.delete(pipeline);
      this.drawChart();
    };
    const name = element("label", { style: `color: ${pipeline.colour}` }, chosen ? "● " : tick, pipeline.name);
    const errors = [series.held.max, series.held.rms, series.lines.max, series.lines.rms].map((size) => errorText(size, series));
    return labelledRow(byId("layers"), name, keptText(series), pipeline.worstDelay || "0 s", ...errors);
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
  for (const [kind, marks] of Object.entries(marksOf(chart.main))) byId(`${kind}-key`).hidden = !marks.length || Boolean(series.longitudes);
  byId("outages-key").hidden = !series.outages.length || Boolean(series.longitudes);
  for (const id of ["zoom-out", "left", "right", "up", "down", "reset"]) byId(id).disabled = !chart.zoom;
}

loadPipelines().then((pipelines) => {
  byId("loading").hidden = true;
  document.querySelector("main").hidden = false;
  new Explorer(pipelines);
});
