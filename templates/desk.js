"use strict";
const form = document.getElementById("filters");
const table = document.getElementById("requests");
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const requests = Array.from(table.tBodies, (body) => ({
  body,
  text: folded(body.textContent),
  ...JSON.parse(body.dataset.row),
}));
const choices = Array.from(form.querySelectorAll("select"));

function filter() {
  const search = form.elements.search.value.trim();
  const words = folded(search).split(/\s+/);
  const chosen = choices.filter((choice) => choice.value !== "");
  for (const request of requests) {
    request.body.hidden = !(
      words.every((word) => request.text.includes(word)) &&
      chosen.every((choice) => request[choice.name].includes(choice.value))
    );
  }
  // It is printed, so that a part of the list is never taken for the whole.
  const named = chosen.map((choice) => `${choice.name}: ${choice.selectedOptions[0].text}`);
  if (search) named.push(`search: ${search}`);
  const shown = requests.filter((request) => !request.body.hidden).length;
  document.getElementById("shown").textContent =
    `Showing ${shown} of ${requests.length}` + (named.length ? ` (${named.join("; ")}).` : ".");
}

function download() {
  const shown = requests.filter((request) => !request.body.hidden);
  const lines = [table.dataset.head, ...shown.flatMap((request) => request.csv)];
  const link = document.createElement("a");
  // Without the byte order mark, Excel does not read UTF-8.
  link.href = URL.createObjectURL(
    new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv;charset=utf-8" }),
  );
  link.download = `requests-${table.dataset.day}.csv`;
  link.click();
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("clear").addEventListener("click", () => {
  form.reset();
  filter();
});
document.getElementById("download").addEventListener("click", download);
document.getElementById("print").addEventListener("click", () => window.print());
// Going back from a report, the browser fills the form again without an event of its own.
window.addEventListener("pageshow", filter);
document.getElementById("stale").hidden = new Date() <= new Date(`${table.dataset.day}T23:59:59`);
form.hidden = false;
