// The list of pipelines, with those in trouble first.

/** An error counts as having stopped after so many seconds without another. */
const stoppedAfter = 60;
/** So many pipelines start open, and so many in trouble are named in the overview. */
const fewPipelines = 3;
/** The levels of a trouble, worst first. Each is also a class in the style sheet. */
const levels = ["bad", "warn", "past"];
/** Without their arrows, up and down would read as a pipeline's health. */
const directionLabels = { up: "↑ up", down: "↓ down", local: "local" };

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const isRejection = ({ cause }) => cause === "rejected";
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Makes parent hold one child for each item. */
function setChildren(parent, items, create, fill) {
  while (parent.children.length > items.length) parent.lastElementChild.remove();
  while (parent.children.length < items.length) parent.append(create());
  items.forEach((item, i) => fill(parent.children[i], item));
}

/** Each line has a text, and may have a level. */
function setLines(parent, tag, lines) {
  setChildren(parent, lines, () => element(tag, {}), (child, { text, level = "" }) => {
    setText(child, text);
    child.className = level;
  });
}

/** A trouble has a level, a text for its pipeline's row and, while it lasts, a brief one for the overview. */
function errorTrouble({ cause, count, text, ago }) {
  const setAside = isRejection({ cause });
  const what = setAside ? `${counted(count, "message")} set aside: ${text || cause}.` : `${counted(count, "error")}: ${text ? `${text} (${cause})` : cause}.`;
  if (ago >= stoppedAfter) return { level: "past", text: `Stopped ${duration(ago)} ago. ${what}` };
  const brief = setAside ? what : `Errors (${text || cause}).`;
  return { level: "bad", brief, text: ago === null ? what : `${what} The last was ${duration(ago)} ago.` };
}

class PipelineRow {
  node = fromTemplate("pipeline");
  chart = fromTemplate("chart");
  rates = new Rates();
  /** When groups were last seen to be released early. */
  lastEarly = -Infinity;

  constructor(open) {
    this.node.open = open;
    this.node.querySelector("dl").after(this.chart);
    this.node.ontoggle = () => this.draw(Date.now());
  }

  update(pipeline, now) {
    if (pipeline.early > this.pipeline?.early) this.lastEarly = now;
    this.pipeline = pipeline;
    this.rates.add(now, { in: pipeline.in, delivered: pipeline.delivered });
    this.troubles = [...pipeline.errors.map(errorTrouble), ...pipeline.notices.map((text) => ({ level: "warn", brief: text, text: `Notice: ${text}` }))];
    if (pipeline.early) {
      const level = now - this.lastEarly < 1000 * stoppedAfter ? "warn" : "past";
      const text = `${counted(pipeline.early, "group")} released early, at limits.groups or limits.held.`;
      this.troubles.push({ level, brief: text, text });
    }
    this.troubles.sort((a, b) => levels.indexOf(a.level) - levels.indexOf(b.level));
    setText(this.node.querySelector("strong"), pipeline.name);
    setText(this.node.querySelector(".direction"), directionLabels[pipeline.direction]);
    setLines(this.node.querySelector(".troubles"), "span", this.troubles);
    setLines(this.node.querySelector(".description"), "li", pipeline.description.map((text) => ({ text })));
  }

  get level() {
    return this.troubles[0]?.level;
  }

  get rank() {
    return this.level ? levels.indexOf(this.level) : levels.length;
  }

  draw(now) {
    const { pipeline, rates } = this;
    const figures = {
      ...pipeline,
      inShort: shortCount(pipeline.in),
      deliveredShort: shortCount(pipeline.delivered),
      inRate: rates.text("in"),
      deliveredRate: rates.text("delivered"),
      failed: sum(pipeline.errors, (error) => (isRejection(error) ? 0 : error.count)),
    };
    for (const node of this.node.querySelectorAll("[data-figure]")) {
      const value = figures[node.dataset.figure];
      setText(node, typeof value === "number" ? number(value) : value);
    }
    rates.draw(this.node.querySelector("summary svg"), now);
    if (this.node.open) rates.draw(this.chart, now);
  }
}

class PipelineList {
  /** In the order shown. */
  rows = [];

  update(pipelines, now) {
    const known = new Map(this.rows.map((row) => [row.pipeline.name, row]));
    this.rows = pipelines.map((pipeline) => {
      const row = known.get(pipeline.name) ?? new PipelineRow(pipelines.length <= fewPipelines);
      known.delete(pipeline.name);
      row.update(pipeline, now);
      return row;
    }).sort((a, b) => a.rank - b.rank);
    for (const removed of known.values()) removed.node.remove();
    const list = byId("pipelines");
    this.rows.forEach(({ node }, i) => list.children[i] === node || list.insertBefore(node, list.children[i] ?? null));
  }

  /** Returns lines for the overview about the pipelines whose worst trouble is at a level. */
  problems(level) {
    const rows = this.rows.filter((row) => row.level === level);
    const lines = rows.slice(0, fewPipelines).map(({ pipeline, troubles }) => `${pipeline.name}: ${troubles[0].brief}`);
    if (rows.length > fewPipelines) lines.push(`The list below starts with these and ${rows.length - fewPipelines} more.`);
    return lines.map((text) => ({ level, text }));
  }
}
