// Answers questions about the pipelines in the report's data. data.go describes its form.

const layerColours = 5;
/** Matches the names of numbers that tell of the device or its link, not of what it measures. */
const housekeeping = /(^|[._])(batt(ery)?|linkquality|lqi|rssi|snr|uptime|id|ts|time(stamp)?)($|[._])/i;

const groupName = (series) => series.group || "All messages";
const sameField = (a, b) => a.route === b.route && a.name.replace(/^payload\./, "") === b.name.replace(/^payload\./, "");

/** Returns a field's series for the group of another series, of any field and pipeline. */
function seriesLike(field, other) {
  return field.series.find(({ input }) => input === other.input) ?? field.series.find(({ group }) => group === other.group);
}

/** Tells a clock, a counter or a constant. */
function neverFalls(series) {
  return unpackColumn(series.points.values).every((value, i, values) => i === 0 || value >= values[i - 1]);
}

/** Returns the field that a reader most likely came for, or undefined if there is none. */
function likeliestField(fields) {
  const preferences = [
    (field) => field.route,
    (field) => field.attention > 0,
    (field) => field.attention >= 0,
    (field) => !housekeeping.test(field.name),
    (field) => !neverFalls(field.series[0]),
  ];
  for (const prefers of preferences) {
    const preferred = fields.filter(prefers);
    if (preferred.length) fields = preferred;
  }
  return fields[0];
}

/** Returns {pipeline, series} for each pipeline that took the messages of the chosen series, its own too. */
function peersOf(pipelines, chosen) {
  return pipelines.flatMap((pipeline) => {
    if (pipeline === chosen.pipeline) return [chosen];
    const field = pipeline.fields.find((field) => sameField(field, chosen.field));
    const series = field && seriesLike(field, chosen.series);
    return series && (series.input === chosen.series.input || pipeline.from === chosen.pipeline.from) ? [{ pipeline, series }] : [];
  });
}

/** Gives each pipeline a colour for good: of those that its possible peers have least, the first. */
function assignColours(pipelines) {
  const earlier = [];
  for (const pipeline of pipelines) {
    const inputs = pipeline.fields.flatMap(({ series }) => series.map(({ input }) => input));
    const uses = new Array(layerColours).fill(0);
    for (const other of earlier) {
      if (other.from === pipeline.from || inputs.some((input) => other.inputs.has(input))) uses[other.colour]++;
    }
    const colour = uses.indexOf(Math.min(...uses));
    earlier.push({ from: pipeline.from, inputs: new Set(inputs), colour });
    pipeline.colour = `var(--layer-${colour})`;
  }
}
