// Polls status.json and draws it. Text from the daemon is only ever set as textContent.
"use strict";

const pollMilliseconds = 1000;
const chartSamples = 60;
const chartWidth = 600;
const chartHeight = 100;

/** Each pipeline's card, its last counts and its recent rates, by name. */
const cards = new Map();

const byId = (id) => document.getElementById(id);
const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);
const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });

/** Leaves equal text alone, so that it can be selected while the page updates. */
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Makes parent hold one child for each item. */
function setChildren(parent, items, create, fill) {
  while (parent.children.length > items.length) parent.lastElementChild.remove();
  while (parent.children.length < items.length) parent.append(create());
  items.forEach((item, i) => fill(parent.children[i], item));
}

function setList(list, lines) {
  setChildren(list, lines, () => document.createElement("li"), setText);
}

function setBadge(badge, text, bad) {
  setText(badge, text);
  badge.classList.toggle("bad", bad);
}

function showProblem(state, problem) {
  setBadge(byId("state"), state, state !== "Ready");
  setText(byId("problem"), problem);
  byId("problem").hidden = !problem;
}

function duration(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

function drawChart(card) {
  const peak = Math.max(0, ...card.rates.flatMap((rate) => [rate.in, rate.out]));
  const step = chartWidth / Math.max(card.rates.length - 1, 1);
  for (const series of ["in", "out"]) {
    const points = card.rates.map((rate, i) => `${i * step},${chartHeight * (1 - rate[series] / (peak || 1))}`);
    card.element.querySelector(`polyline.${series}`).setAttribute("points", points.join(" "));
    setText(card.element.querySelector(`.legend .${series}`), `━ ${series} ${number(card.rates.at(-1)?.[series] ?? 0)}/s`);
  }
  setText(card.element.querySelector(".legend .quiet"), `last ${card.rates.length} s, peak ${number(peak)}/s`);
}

function showPipeline(card, pipeline, uptime) {
  const { element, last } = card;
  if (last && uptime > last.uptime && pipeline.in >= last.in) {
    const elapsed = uptime - last.uptime;
    card.rates.push({ in: (pipeline.in - last.in) / elapsed, out: (pipeline.out - last.out) / elapsed });
    card.rates = card.rates.slice(-chartSamples);
  }
  card.last = { uptime, in: pipeline.in, out: pipeline.out };
  setText(element.querySelector("h2"), pipeline.name);
  for (const figure of element.querySelectorAll("dd")) {
    const value = pipeline[figure.dataset.field];
    setText(figure, typeof value === "number" ? number(value) : value);
  }
  const problems = Object.entries(pipeline.errors).map(([cause, count]) => `Errors, ${cause}: ${number(count)}`);
  if (pipeline.early) problems.push(`Groups released early at a limit: ${number(pipeline.early)}`);
  setList(element.querySelector(".errors"), problems);
  setList(element.querySelector(".description"), pipeline.description);
  drawChart(card);
}

function showPipelines(status) {
  const names = new Set(status.pipelines.map((pipeline) => pipeline.name));
  for (const [name, card] of cards) {
    if (names.has(name)) continue;
    card.element.remove();
    cards.delete(name);
  }
  const main = byId("pipelines");
  status.pipelines.forEach((pipeline, i) => {
    if (!cards.has(pipeline.name)) cards.set(pipeline.name, { element: fromTemplate("pipeline"), rates: [] });
    const card = cards.get(pipeline.name);
    if (main.children[i] !== card.element) main.insertBefore(card.element, main.children[i] ?? null);
    showPipeline(card, pipeline, status.uptime);
  });
}

function show(status) {
  const refused = status.reloadFailed ? "The last reload was refused; the log says why." : "";
  showProblem(status.notReady ? "Not ready" : "Ready", [status.notReady, refused].filter(Boolean).join(". "));
  setText(byId("about"), `${status.version}, up ${duration(status.uptime)}`);
  setText(byId("totals"), `${number(status.outbox)} waiting to be published, ${number(status.heldBytes / 1024)} KiB held in steps`);
  setChildren(byId("connections"), status.connections, () => fromTemplate("connection"), (item, connection) => {
    const [badge, role, detail] = item.children;
    setBadge(badge, connection.problem ? "Down" : "Connected", Boolean(connection.problem));
    setText(role, connection.role.replace("_", " "));
    setText(detail, [connection.broker, connection.problem].filter(Boolean).join(": "));
  });
  showPipelines(status);
}

async function poll() {
  try {
    const response = await fetch("status.json", { signal: AbortSignal.timeout(10 * pollMilliseconds) });
    show(await response.json());
  } catch {
    showProblem("Unreachable", "The daemon does not answer. The figures below are the last ones seen.");
  }
  setTimeout(poll, pollMilliseconds);
}

poll();
