// Turns counts into rates, and draws them. Times are milliseconds of the browser's clock.

const shortestChart = 30_000;
const longestChart = 600_000;
/** A rate is the mean over this long, so that a slow sensor does not flicker between 0 and 1. */
const smoothing = 5000;
/** Counts further apart than this say nothing of the time between them. */
const longestInterval = 5000;
const [chartWidth, chartHeight] = [600, 100];

const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

/** Leaves equal text alone, so that it can be selected while the page updates. */
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Writes a number from a limit on as 12.3K or 1.23B, so that its column has a known width. */
const short = (value, limit) => (value < limit ? number(value) : value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 }));
const shortCount = (count) => short(count, 1e9);
const shortRate = (rate) => short(rate < 100 ? rate : Math.round(rate), 1e4);

function duration(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

class Rates {
  /** Each stretch is the samples between two interruptions. A sample has a time, counts and, but for the first, rates. */
  stretches = [];
  interrupted = true;
  /** When the daemon did not answer, or started anew: each has a from and a to. */
  outages = [];

  /** Notes that the daemon has been away until now. */
  interrupt(now) {
    const last = this.stretches.at(-1)?.at(-1);
    if (last && !this.interrupted) this.outages.push({ from: last.time });
    if (last && this.outages.length) this.outages.at(-1).to = now;
    this.interrupted = true;
  }

  add(time, counts) {
    const last = this.stretches.at(-1)?.at(-1);
    if (this.interrupted) this.interrupt(time);
    if (this.interrupted || time - last.time > longestInterval || counts.in < last.counts.in || counts.delivered < last.counts.delivered) this.stretches.push([]);
    this.interrupted = false;
    const stretch = this.stretches.at(-1);
    const before = stretch.find((sample) => time - sample.time <= smoothing);
    const rate = (name) => (1000 * (counts[name] - before.counts[name])) / Math.max(time - before.time, 1);
    stretch.push({ time, counts, rates: before && { in: rate("in"), delivered: rate("delivered") } });
    this.stretches = this.stretches.map((samples) => samples.filter((sample) => time - sample.time <= longestChart)).filter((samples) => samples.length);
    this.outages = this.outages.filter(({ to }) => time - to <= longestChart);
  }

  /** Returns the present rate of "in" or "delivered", or a dash if that is not known. */
  text(name) {
    const rate = this.interrupted ? undefined : this.stretches.at(-1).at(-1).rates?.[name];
    return rate === undefined ? "–" : shortRate(rate);
  }

  /** Draws into an element that holds a chart's paths, and perhaps its caption. */
  draw(chart, now) {
    const stretches = this.stretches.map((samples) => samples.filter(({ rates, time }) => rates && now - time <= longestChart));
    const span = Math.min(Math.max(now - this.stretches[0][0].time, shortestChart), longestChart);
    const peak = Math.max(0, ...stretches.flat().flatMap(({ rates }) => [rates.in, rates.delivered]));
    const x = (time) => Math.max(0, chartWidth * (1 - (now - time) / span)).toFixed(1);
    const y = (rate) => (chartHeight * (1 - rate / (peak || 1))).toFixed(1);
    chart.querySelector("path.gaps").setAttribute("d", this.outages.map(({ from, to }) => `M${x(from)} 0H${x(to)}V${chartHeight}H${x(from)}Z`).join(""));
    for (const name of ["in", "delivered"]) {
      const lines = stretches.flatMap((samples) => samples.map(({ time, rates }, i) => `${i ? "L" : "M"}${x(time)} ${y(rates[name])}h0`));
      chart.querySelector(`path.${name}`).setAttribute("d", lines.join(""));
    }
    const caption = chart.querySelector("figcaption");
    if (!caption) return;
    const gaps = this.outages.length ? "; shaded where Weir did not answer" : "";
    [`━ in ${this.text("in")}/s`, `━ delivered ${this.text("delivered")}/s`, `last ${duration(span / 1000)}, peak ${shortRate(peak)}/s${gaps}`]
      .forEach((text, i) => setText(caption.children[i], text));
  }
}
