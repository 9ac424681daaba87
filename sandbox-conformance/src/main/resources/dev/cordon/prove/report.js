// Redoes the scorecard's arithmetic. It reads numbers and counts, and writes only text.
const rows = Array.from(document.querySelectorAll(".scorecard tbody tr"));
const inputs = rows.map((row) => row.querySelector("input"));
const share = (row, verdict) =>
  row.querySelectorAll(`.blocks .${verdict}`).length / row.querySelectorAll(".blocks span").length;
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const show = (within, selector, number) => {
  within.querySelector(selector).textContent = Number.isFinite(number) ? number.toFixed(1) : "–";
};

function rescore() {
  const weights = inputs.map((input) => (input.checkValidity() ? input.valueAsNumber : NaN));
  const possible = weights.map((weight) => (100 * weight) / sum(weights));
  const points = (verdict) => sum(rows.map((row, i) => possible[i] * share(row, verdict)));
  rows.forEach((row, i) => {
    show(row, ".earned", possible[i] * share(row, "passed"));
    show(row, ".possible", possible[i]);
  });
  show(document, ".score strong", points("passed"));
  let start = 0;
  for (const verdict of ["passed", "failed", "not-measured"]) {
    const width = points(verdict) || 0;
    const bar = document.querySelector(`.total .${verdict}`);
    bar.setAttribute("x", `${start}%`);
    bar.setAttribute("width", `${width}%`);
    show(document, `.legend .${verdict} b`, points(verdict));
    start += width;
  }
  document.querySelector(".changed").hidden = inputs.every((i) => i.value === i.defaultValue);
}

for (const input of inputs) {
  input.disabled = false;
  input.addEventListener("input", rescore);
}
