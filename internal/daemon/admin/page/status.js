// Polls status.json, and shows the overview or that the daemon does not answer.

const pollInterval = 1000;
const patience = 4000;

const pipelines = new PipelineList();
const traffic = new Rates();
const trafficChart = byId("traffic").appendChild(fromTemplate("chart"));
/** The latest answer, and when it came. */
let last = null;
/** When each thing that is or was down went down. */
const downTimes = new Map();

function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${number(bytes / 1024 ** power)}\u00a0${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function since(time, now) {
  const then = new Date(time);
  return `since ${then.toDateString() === new Date(now).toDateString() ? then.toLocaleTimeString() : then.toLocaleString()}`;
}

/** Says since when a thing is down. The time stays put, though answers take more or less long to come. */
function downSince(thing, seconds, now) {
  const time = now - 1000 * seconds;
  if (Math.abs(time - (downTimes.get(thing) ?? 0)) > pollInterval) downTimes.set(thing, time);
  return `${since(downTimes.get(thing), now)} (${duration(seconds)})`;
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

function showProblems(status, now) {
  const problems = [
    ...(status.notReady ? [{ level: "bad", text: `Not ready ${downSince("ready", status.notReadyFor, now)}: ${status.notReady}` }] : []),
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

function showConnections(connections, now) {
  setChildren(byId("connections"), connections, () => fromTemplate("connection"), (item, connection) => {
    const [badge, role, detail] = item.children;
    if (!connection.connected) setBadge(badge, "Down", "bad");
    else setBadge(badge, "Connected", connection.problem ? "warn" : "good");
    setText(role, connection.role.replace("_", " "));
    const { broker, problem, problemFor } = connection;
    setText(detail, problem ? `${broker}, ${downSince(connection.role, problemFor, now)}: ${problem}` : broker);
  });
}

const total = (status, figure) => sum(status.pipelines, (pipeline) => pipeline[figure]);

function showOutput(status) {
  setText(byId("delivered"), number(total(status, "delivered")));
  setText(byId("waiting"), number(status.outbox));
  setText(byId("setAside"), number(total(status, "setAside")));
  byId("waiting").classList.toggle("warn", status.outboxes.some(({ reason }) => reason));
  byId("setAside").classList.toggle("bad", total(status, "setAside") > 0);
}

function outboxLine({ broker, messages, bytes, oldest, parkedTopics, reason }, limit) {
  const text = `Outbox: ${counted(messages, "message")} waiting for ${broker}, the oldest for ${duration(oldest)}, ${size(bytes)} of ${size(limit)}`;
  if (!reason) return { text };
  return { level: "warn", text: `${text}. Not taken${parkedTopics ? ` on ${counted(parkedTopics, "topic")}` : ""}: ${reason}` };
}

function showStores(status) {
  const waiting = status.outboxes.filter(({ messages }) => messages > 0).map((outbox) => outboxLine(outbox, status.outboxLimit));
  setLines(byId("stores"), "li", [
    ...(waiting.length ? waiting : [{ text: "Outbox: nothing is waiting" }]),
    { text: `Held in steps: ${counted(total(status, "held"), "message")}, ${size(status.heldBytes)}` },
    { text: `Urgent: ${counted(total(status, "urgent"), "message")}` },
  ]);
}

/** Gives bytes in the units of 1,000 that links are billed in. */
function billed(amount, unit) {
  if (unit === "messages") return counted(amount, "message");
  const power = Math.min(Math.floor(Math.log10(Math.max(amount, 1)) / 3), 4);
  return `${number(amount / 1000 ** power)}\u00a0${["B", "kB", "MB", "GB", "TB"][power]}`;
}

function showBudget(budget, now) {
  byId("budget").hidden = !budget;
  if (!budget) return;
  byId("budgetMeter").value = budget.spent / budget.limit;
  setText(byId("budgetSpent"), billed(budget.spent, budget.unit));
  setText(byId("budgetLimit"), billed(budget.limit, budget.unit));
  setText(byId("budgetScale"), String(budget.scale));
  setText(byId("budgetHighest"), String(budget.highestScale));
  const end = new Date(Math.round(now / 1000 + budget.left) * 1000);
  setText(byId("budgetEnd"), `The period ends in ${duration(budget.left)}, at ${end.toLocaleString()}.${budget.stopped ? " Output waits until then." : ""}`);
  byId("budgetSpent").classList.toggle("warn", budget.stopped);
}

function show(status, now) {
  if (last && last.status.started !== status.started) for (const rates of allRates()) rates.interrupt(now);
  last = { status, now };
  pipelines.update(status.pipelines, now);
  document.body.classList.toggle("two-brokers", status.connections.some(({ role }) => role === "output"));
  traffic.add(now, { in: total(status, "in"), delivered: total(status, "delivered") });
  setText(byId("about"), `${status.version}, up ${duration(status.uptime)}`);
  showProblems(status, now);
  showConnections(status.connections, now);
  showOutput(status);
  showStores(status);
  showBudget(status.budget, now);
  drawRates(now);
  document.querySelector("main").hidden = false;
}

function showOutage(now) {
  if (!last) {
    setState("Unreachable", "bad", "Unreachable");
    setText(byId("outage"), "Weir does not answer.");
    return;
  }
  setState("Unreachable", "bad", `Unreachable ${since(last.now, now)}`);
  setText(byId("outage"), `Weir has not answered ${since(last.now, now)}, ${duration((now - last.now) / 1000)} ago. What is dimmed dates from then.`);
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

// The list's headings stick below the header, whose height changes with its text.
new ResizeObserver(([{ target }]) => document.documentElement.style.setProperty("--top", `${target.getBoundingClientRect().height}px`)).observe(byId("top"));
poll();
