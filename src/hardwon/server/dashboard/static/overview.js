// Draws each chart from the table of its numbers.

const AXES = {
  success: { range: [0, 1], splits: [0, 0.25, 0.5, 0.75, 1], write: (it) => `${Math.round(it * 100)}%`, size: 46 },
  satisfaction: { range: [1, 5], splits: [1, 2, 3, 4, 5], write: String, size: 28 },
  cost: { range: (plot, low, high) => [0, high * 1.1 || 0.01], write: (it) => `$${+it.toPrecision(3)}`, size: 64 },
};
const FONT = "12px system-ui, sans-serif";
const plots = new Map();
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const resizing = new ResizeObserver((entries) => {
  for (const { target } of entries) plots.get(target)?.setSize({ width: target.clientWidth, height: target.clientHeight });
});

// A numbered pin above each change. Pins that would overlap are moved apart, and their lines stay where they belong.
function drawMarks(plot, places) {
  const { ctx, bbox } = plot;
  const radius = 9 * uPlot.pxRatio;
  const step = 2.15 * radius;
  const y = bbox.top - 1.6 * radius;
  let pin = -Infinity;
  ctx.save();
  Object.assign(ctx, { font: `600 ${11 * uPlot.pxRatio}px system-ui, sans-serif`, textAlign: "center", textBaseline: "middle" });
  places.forEach((place, index) => {
    const x = plot.valToPos(place, "x", true);
    pin = Math.min(Math.max(x, pin + step), bbox.left + bbox.width - step * (places.length - 1 - index));
    Object.assign(ctx, { strokeStyle: colour("series-2"), fillStyle: colour("series-2"), lineWidth: uPlot.pxRatio });
    ctx.setLineDash([4 * uPlot.pxRatio, 3 * uPlot.pxRatio]);
    ctx.stroke(new Path2D(`M${x},${bbox.top + bbox.height} V${bbox.top} L${pin},${y}`));
    ctx.beginPath();
    ctx.arc(pin, y, radius, 0, 2 * Math.PI);
    ctx.fill();
    ctx.fillStyle = colour("surface");
    ctx.fillText(index + 1, pin, y + 0.5 * uPlot.pxRatio);
  });
  ctx.restore();
}

// The rows whose labels fit side by side.
function spaced(plot, rows) {
  const room = 20 + 7 * Math.max(...rows.map((row) => row.dataset.tick.length));
  const pixels = plot.bbox.width / uPlot.pxRatio / plot.scales.x.max;
  let last = -Infinity;
  return rows.map((row) => +row.dataset.x).filter((x) => (x - last) * pixels >= room && (last = x, true));
}

function drawChart(chart) {
  const [place, reading] = [chart.querySelector(".plot"), chart.querySelector(".reading")];
  if (!place || plots.has(place)) return;
  const rows = [...chart.querySelectorAll("tbody tr")];
  const column = (name) => rows.map((row) => (name in row.dataset ? +row.dataset[name] : null));
  const ticks = new Map(rows.map((row) => [+row.dataset.x, row.dataset.tick]));
  const marks = chart.dataset.marks.split(" ").filter(Boolean).map(Number);
  const axis = AXES[chart.dataset.measure];
  const resting = reading.textContent;
  const labels = { font: FONT, stroke: () => colour("muted"), ticks: { show: false } };
  const edge = { width: 0, spanGaps: true, points: { show: false } };
  const line = () => colour("series-1");

  function read(plot) {
    const row = rows[plot.cursor.idx];
    const count = row?.lastElementChild.querySelector("a")?.firstChild ?? row?.lastElementChild;
    reading.textContent = row ? `${row.cells[0].textContent}: ${row.cells[1].textContent} (${count.textContent} counted)` : resting;
    plot.over.classList.toggle("leads", Boolean(row?.querySelector("a")));
  }

  const plot = new uPlot(
    {
      width: place.clientWidth,
      height: place.clientHeight,
      padding: [marks.length ? 26 : 10, 22, 0, 0],
      legend: { show: false },
      cursor: { x: false, y: false, drag: { x: false, y: false }, points: { size: (plot, series) => (series === 1 ? 11 : 0) } },
      scales: { x: { time: false, range: [0, +chart.dataset.width] }, y: { range: axis.range } },
      axes: [
        { ...labels, size: 26, grid: { show: false }, splits: (plot) => spaced(plot, rows), values: (plot, xs) => xs.map((x) => ticks.get(x)) },
        { ...labels, size: axis.size, splits: axis.splits, values: (plot, ys) => ys.map(axis.write), grid: { stroke: () => colour("line"), width: 1 } },
      ],
      series: [{}, { stroke: line, width: 2.25, spanGaps: true, points: { show: true, size: 6, fill: line } }, edge, edge],
      bands: [{ series: [2, 3], fill: () => `${line()}24` }],
      hooks: { draw: [(plot) => drawMarks(plot, marks)], setCursor: [read] },
    },
    ["x", "value", "high", "low"].map(column),
    place,
  );
  plot.over.addEventListener("click", () => rows[plot.cursor.idx]?.querySelector("a")?.click());
  plots.set(place, plot);
  resizing.observe(place);
}

function drawCharts() {
  for (const [place, plot] of plots) {
    if (place.isConnected) continue;
    resizing.unobserve(place);
    plots.delete(place);
    plot.destroy();
  }
  document.querySelectorAll(".chart").forEach(drawChart);
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plots.forEach((plot) => plot.redraw()));
drawCharts();
