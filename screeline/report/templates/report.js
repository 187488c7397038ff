const { config, views, datasets } = JSON.parse(document.getElementById("payload").textContent);

// Vega marks the rows that it is given, so each chart gets its own.
function rowsOf(name) {
  const columns = Object.entries(datasets[name]);
  return columns[0][1].values.map((_, row) =>
    Object.fromEntries(columns.map(([field, { texts, values }]) => [field, texts ? texts[values[row]] : values[row]])),
  );
}

function fitted(view, width) {
  const spec = JSON.stringify(view.spec);
  const used = Object.keys(datasets).filter((name) => spec.includes(`{"name":"${name}"}`));
  return {
    ...JSON.parse(spec),
    width: Math.max(width, view.leastWidth) - 2 * config.padding,
    autosize: "fit-x",
    datasets: Object.fromEntries(used.map((name) => [name, rowsOf(name)])),
    config: {
      ...config,
      axis: { ...config.axis, labelLimit: Math.min(config.axis.labelLimit, 0.36 * width) },
      legend: { ...config.legend, columns: Math.max(2, Math.floor(width / 100)) },
    },
  };
}

// Every drawing waits its turn, so that the last choice is the one that shows.
let queue = Promise.resolve();

for (const figure of document.querySelectorAll("figure")) {
  const frame = figure.querySelector(".chart");
  const controls = [...figure.querySelectorAll("select")];
  let drawn, drawnAs;

  async function draw() {
    const place = controls.reduce((place, control) => place * control.length + control.selectedIndex, 0);
    const width = frame.clientWidth;
    if (drawnAs === `${place} ${width}`) return;
    drawnAs = `${place} ${width}`;
    const view = views[figure.id][place];
    for (const part of ["reading", "note", "sql"]) figure.querySelector(`.${part}`).textContent = view[part];
    const holder = document.createElement("div");
    const next = await vegaEmbed(holder, fitted(view, width), { actions: false, renderer: "svg", mode: "vega-lite" });
    drawn?.finalize();
    drawn = next;
    frame.replaceChildren(holder);
    frame.style.minHeight = "";
    frame.classList.toggle("scrolls", view.leastWidth > width);
    await new Promise((resolve) => setTimeout(resolve));
  }

  const redraw = () => (queue = queue.then(draw).catch(console.error));
  figure.addEventListener("change", redraw);
  new ResizeObserver(redraw).observe(frame);
  redraw(); // the observer waits for a frame, which a page that is printed or hidden may not get
}
