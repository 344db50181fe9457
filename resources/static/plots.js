const series = JSON.parse(document.getElementById("series").textContent);
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const pluck = (rows, key) => rows.map((row) => row[key]);
// Plotly reads some HTML in labels, and these come from logs.
const label = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

// `nodes` holds the node that each point of the first trace leads to.
function plot(id, traces, xaxis, yaxis, nodes = []) {
  const element = document.getElementById(id);
  if (!element) return;
  const axis = { gridcolor: colour("line"), zerolinecolor: colour("line"), automargin: true, fixedrange: true };
  const layout = {
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ...yaxis },
    colorway: ["link", "warn", "info", "alert", "muted"].map(colour),
    font: { color: colour("text"), family: "system-ui, sans-serif" },
    legend: { orientation: "h", y: 1.15 },
    margin: { l: 10, r: 10, t: 30, b: 10 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
  };
  Plotly.react(id, traces, layout, { displayModeBar: false, responsive: true });
  element.on("plotly_click", ({ points: [point] }) => {
    const node = nodes[point.pointNumber];
    if (node) location.href = `/node?id=${encodeURIComponent(node)}`;
  });
}

function draw() {
  const { costs, failureRates, hotFiles } = series;
  const x = pluck(costs, "at");
  const runs = { x, y: pluck(costs, "cost"), text: pluck(costs, "phase").map(label), mode: "markers", name: "run" };
  const median = { x, y: pluck(costs, "median"), mode: "lines", name: "median" };
  plot("costs", [runs, median], {}, { tickformat: "$.2f", rangemode: "tozero" }, pluck(costs, "id"));

  const models = [...new Set(pluck(failureRates, "model"))].map((model) => {
    const rows = failureRates.filter((row) => row.model === model);
    const text = rows.map((row) => `${row.samples} samples`);
    return { x: pluck(rows, "complexity"), y: pluck(rows, "rate"), text, mode: "lines+markers", name: label(model) };
  });
  plot("failureRates", models, { dtick: 1, title: { text: "complexity" } }, { tickformat: ".0%", range: [-0.05, 1.05] });

  const failed = hotFiles.map((file) => file.failedSlices ?? file.failedSessions);
  const paths = pluck(hotFiles, "file");
  const ends = paths.map((path, place) => `${place + 1}. ${label(path.split("/").slice(-2).join("/"))}`);
  const files = { x: failed, y: ends, type: "bar", orientation: "h" };
  plot("hotFiles", [files], { tickformat: "d" }, { autorange: "reversed", ticksuffix: " " }, paths.map((path) => `File:${path}`));
}

draw();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
