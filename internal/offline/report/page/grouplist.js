// Lists the groups of the chosen field, and finds a group anywhere in the report.

const groupsPerPage = 10;

/** Puts first the groups in which nothing survived, then the worst for the consumer. */
function ranked(field, consumer) {
  return field.series.toSorted((a, b) => Math.sign(a.kept) - Math.sign(b.kept) || b[consumer].max - a[consumer].max);
}

class GroupList {
  count = groupsPerPage;

  constructor(explorer) {
    this.explorer = explorer;
    byId("search").oninput = () => this.list(groupsPerPage);
    byId("more").onclick = () => this.list(this.count * 5);
  }

  list(count = this.count) {
    this.count = count;
    const { field, consumer } = this.explorer;
    const wanted = byId("search").value.trim().toLowerCase();
    const matches = (series) => groupName(series).toLowerCase().includes(wanted);
    const here = ranked(field, consumer).filter(matches);
    const elsewhere = wanted ? this.foundElsewhere(matches) : [];
    const rows = [
      ...here.slice(0, count).map((series) => this.row(series)),
      ...elsewhere.slice(0, Math.max(count - here.length, 0)).map((found) => this.rowElsewhere(found)),
    ];
    const total = here.length + elsewhere.length;
    const room = field.groups > field.series.length ? ` The page has room for the worst ${number(field.series.length)} of ${number(field.groups)} groups.` : "";
    byId("groups").tBodies[0].replaceChildren(...rows);
    byId("listed").textContent = (total ? `${number(rows.length)} of ${number(total)}.` : "No group with a number to draw has that in its name.") + room;
    byId("more").hidden = rows.length === total;
  }

  /** Returns {pipeline, series} for each matching group that the chosen field lacks. The chosen pipeline's come first. */
  foundElsewhere(matches) {
    const { pipelines, pipeline: chosen, field } = this.explorer;
    const listed = new Set(field.series.map(groupName));
    const found = [];
    for (const pipeline of new Set([chosen, ...pipelines])) {
      for (const series of pipeline.fields.flatMap((other) => other.series).filter(matches)) {
        if (!listed.has(groupName(series))) found.push({ pipeline, series });
        listed.add(groupName(series));
      }
    }
    return found;
  }

  row(series) {
    const { explorer } = this;
    const { max, rms } = series[explorer.consumer];
    const open = () => explorer.openGroup(explorer.pipeline, series);
    const jump = () => {
      open();
      explorer.chart.showWorst();
    };
    const worst = max > 0 ? link(errorText(max, series), "Jump to this error", jump) : series.kept ? "0" : "none survived";
    const row = element("tr", { ariaCurrent: series === explorer.series },
      ...cells(link(groupName(series), "Show this group", open), number(series.readings), keptText(series), errorText(rms, series), worst));
    row.cells[1].className = row.cells[3].className = "wide";
    return row;
  }

  rowElsewhere({ pipeline, series }) {
    const { explorer } = this;
    const where = pipeline === explorer.pipeline ? "in other fields" : `in pipeline ${pipeline.name}`;
    return element("tr", {}, ...cells(link(groupName(series), "Show this group", () => explorer.openGroup(pipeline, series))),
      element("td", { colSpan: 4, className: "quiet" }, where));
  }
}
