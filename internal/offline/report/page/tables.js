// Makes the parts of tables.

const cells = (...contents) => contents.map((content) => element("td", {}, content));
const link = (text, title, onclick) => element("button", { className: "link", title, onclick }, text);
const keptText = ({ kept, readings }) => `${number(kept)} (${amount((100 * kept) / readings)}%)`;

/** Returns a row whose cells know their headings, which a narrow screen shows in each. */
function labelledRow(table, ...contents) {
  const row = element("tr", {}, ...cells(...contents));
  for (const cell of row.cells) cell.dataset.heading = table.tHead.rows[0].cells[cell.cellIndex].textContent;
  return row;
}
