// Polls status.json, and shows the overview or that the daemon does not answer.

const pollInterval = 1000;
const patience = 4000;

const pipelines = new PipelineList();
const traffic = new Rates();
const trafficChart = byId("traffic").appendChild(fromTemplate("chart"));
/** The latest answer, and when it came. */
let last = null;

function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${number(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function setBadge(badge, text, level) {
  setText(badge, text);
  badge.className = `badge ${level}`;
}

function setState(text, level, title) {
  setBadge(byId("state"), text, level);
  document.title = title ? `${title} · Weir` : "Weir";
}

function allRates() {
  return [traffic, ...pipelines.rows.map((row) => row.rates)];
}

function drawRates(now) {
  traffic.draw(trafficChart, now);
  for (const row of pipelines.rows) row.draw(now);
}

function showProblems(status) {
  const problems = [
    ...(status.notReady ? [{ level: "bad", text: `Not ready: ${status.notReady}` }] : []),
    ...pipelines.problems("bad"),
    ...(status.reloadFailed ? [{ level: "warn", text: "The last reload was refused; the log says why." }] : []),
    ...status.warnings.map((text) => ({ level: "warn", text })),
    ...pipelines.problems("warn"),
  ];
  setLines(byId("problems"), "li", problems);
  byId("problems").className = `alert ${problems[0]?.level ?? ""}`;
  if (status.notReady) setState("Not ready", "bad", "Not ready");
  else if (problems[0]?.level === "bad") setState("Ready, with errors", "bad", "Errors");
  else if (problems.length) setState("Ready, with warnings", "warn", "Warnings");
  else setState("Ready", "good");
}

function showConnections(connections) {
  setChildren(byId("connections"), connections, () => fromTemplate("connection"), (item, connection) => {
    const [badge, role, detail] = item.children;
    if (!connection.connected) setBadge(badge, "Down", "bad");
    else setBadge(badge, "Connected", connection.problem ? "warn" : "good");
    setText(role, connection.role.replace("_", " "));
    setText(detail, [connection.broker, connection.problem].filter(Boolean).join(": "));
  });
}

function showStores(status) {
  const waiting = status.outboxes.filter(({ messages }) => messages > 0).map(({ broker, messages, bytes }) =>
    `Outbox: ${counted(messages, "message")} waiting for ${broker}, ${size(bytes)} of ${size(status.outboxLimit)}`);
  const lines = [
    ...(waiting.length ? waiting : ["Outbox: nothing is waiting"]),
    `Held in steps: ${counted(sum(status.pipelines, ({ held }) => held), "message")}, ${size(status.heldBytes)}`,
    `Urgent: ${counted(sum(status.pipelines, ({ urgent }) => urgent), "message")}`,
  ];
  setLines(byId("stores"), "li", lines.map((text) => ({ text })));
}

function show(status, now) {
  if (last && last.status.started !== status.started) for (const rates of allRates()) rates.interrupt(now);
  last = { status, now };
  pipelines.update(status.pipelines, now);
  traffic.add(now, { in: sum(status.pipelines, (pipeline) => pipeline.in), out: sum(status.pipelines, (pipeline) => pipeline.out) });
  setText(byId("about"), `${status.version}, up ${duration(status.uptime)}`);
  showProblems(status);
  showConnections(status.connections);
  showStores(status);
  drawRates(now);
  document.querySelector("main").hidden = false;
}

function showOutage(now) {
  if (!last) {
    setState("Unreachable", "bad", "Unreachable");
    setText(byId("outage"), "Weir does not answer.");
    return;
  }
  const then = new Date(last.now);
  const since = then.toDateString() === new Date(now).toDateString() ? then.toLocaleTimeString() : then.toLocaleString();
  setState("Unreachable", "bad", `Unreachable since ${since}`);
  setText(byId("outage"), `Weir has not answered since ${since}, ${duration((now - last.now) / 1000)} ago. What is dimmed dates from then.`);
  for (const badge of byId("connections").querySelectorAll(".badge")) setBadge(badge, "Unknown", "past");
  for (const rates of allRates()) rates.interrupt(now);
  drawRates(now);
}

/** Returns null if the daemon gives no status in time. */
async function fetchStatus() {
  try {
    const response = await fetch("status.json", { signal: AbortSignal.timeout(patience) });
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

async function poll() {
  const status = await fetchStatus();
  setTimeout(poll, pollInterval);
  document.body.classList.toggle("stale", !status);
  byId("outage").hidden = Boolean(status);
  if (status) show(status, Date.now());
  else showOutage(Date.now());
}

poll();
