// Drawing the figures, for the screen, for paper and as files.
const PRINT_WIDTH = { half: 335, full: 690, landscape: 1010 }; // pixels that fit both A4 and Letter
const EMBEDDED = { actions: false, renderer: "svg", mode: "vega-lite" };
const SAVED_WIDTH = 720;
const REACH = 24; // pixels from a tap to the point that it means
const PICKED = "#ee2a8b"; // unlike any cluster, on a light page or a dark one
const darkMode = matchMedia("(prefers-color-scheme: dark)");
// Chromium lays out the paper only once the drawings that `beforeprint` starts are done. The others need them ready.
const waitsForDrawings = navigator.userAgent.includes("Chrome/");
let printing = false;

// A scale's domain holds the user's own values, which are never colours.
function darkened(part) {
  if (Array.isArray(part)) return part.map(darkened);
  if (typeof part === "string") return Object.hasOwn(dark, part) ? dark[part] : part;
  if (!part || typeof part !== "object") return part;
  const kept = ["domain", "title"];
  return Object.fromEntries(Object.entries(part).map(([key, value]) => [key, kept.includes(key) ? value : darkened(value)]));
}

function legendColumns(spec, width) {
  const entries = spec.layer.flatMap(({ encoding }) => (encoding.color?.type === "nominal" && encoding.color.scale?.domain) || []);
  const longest = Math.max(3, ...entries.map((entry) => String(entry).length));
  return Math.max(1, Math.floor((width - 60) / (6 * longest + 28)));
}

// Vega marks the rows that it is given, so each chart gets its own.
function fitted(view, width, isDark) {
  const text = JSON.stringify(view.spec);
  const spec = JSON.parse(text);
  const used = Object.keys(datasets).filter((name) => text.includes(`{"name":"${name}"}`));
  spec.layer.forEach((layer, place) => layer.encoding.tooltip || (layer.name = `inert_${place}`));
  spec.config = { ...config, legend: { ...config.legend, columns: legendColumns(spec, width) } };
  return {
    ...(isDark ? darkened(spec) : spec),
    width: Math.max(width, view.leastWidth) - 2 * config.padding,
    autosize: "fit-x",
    datasets: Object.fromEntries(used.map((name) => [name, unpacked(datasets[name])])),
  };
}

// The map dims the rows that the search leaves out, and rings and names the chosen one.
function linked(spec) {
  const [dots] = spec.layer;
  const place = { x: dots.encoding.x, y: dots.encoding.y };
  const data = { name: "picked" };
  const label = { type: "text", dy: -21, fontWeight: 700, fontSize: 12, limit: 180, color: PICKED };
  const named = { ...place, text: { field: "id" } };
  spec.params = [{ name: "matches", value: null }];
  for (const { mark, encoding } of spec.layer.filter((layer) => !layer.data)) {
    encoding.opacity = { condition: { test: "!matches || matches[datum.source_row]", value: mark.opacity }, value: 0.08 };
  }
  spec.datasets.picked = [];
  spec.layer.push(
    { name: "inert_picked", data, mark: { type: "point", size: 480, stroke: PICKED, strokeWidth: 3, opacity: 1 }, encoding: place },
    { name: "inert_centre", data, mark: { type: "circle", size: 24, color: PICKED, opacity: 1 }, encoding: place },
    { name: "inert_halo", data, mark: { ...label, stroke: spec.config.background, strokeWidth: 4, strokeJoin: "round" }, encoding: named },
    { name: "inert_id", data, mark: label, encoding: named },
  );
  return spec;
}

function wrapped(text, width) {
  return text.trim().match(new RegExp(`\\S.{0,${Math.floor(width / 6)}}(?=\\s|$)|\\S+`, "g")) ?? [];
}

class Panel {
  constructor(figure) {
    this.figure = figure;
    this.frame = figure.querySelector(".chart");
    this.isLinked = figure.id === "biplot" && list !== null;
  }

  get place() {
    return [...this.figure.querySelectorAll("select")].reduce((place, control) => place * control.length + control.selectedIndex, 0);
  }

  get view() {
    return views[this.figure.id][this.place];
  }

  get paper() {
    const least = this.view.leastWidth;
    if (least > PRINT_WIDTH.full) return "landscape";
    return least > PRINT_WIDTH.half || !this.figure.classList.contains("half") ? "full" : "half";
  }

  async draw() {
    const { view } = this;
    const width = printing ? PRINT_WIDTH[this.paper] : this.frame.clientWidth;
    const isDark = darkMode.matches && !printing;
    const wanted = `${this.place} ${width} ${isDark}`;
    if (this.wanted === wanted) return;
    this.wanted = wanted;
    const spec = fitted(view, width, isDark);
    if (this.isLinked) linked(spec);
    const holder = element("div");
    const next = await vegaEmbed(holder, spec, { ...EMBEDDED, tooltip: { theme: "custom" } });
    if (this.wanted !== wanted) return next.finalize();
    this.drawn?.finalize();
    this.drawn = next;
    this.frame.replaceChildren(holder);
    this.frame.style.minHeight = "";
    this.frame.classList.toggle("scrolls", view.leastWidth > width);
    this.figure.dataset.paper = this.paper;
    for (const part of ["reading", "note"]) this.figure.querySelector(`.${part}`).textContent = view[part];
    if (this.isLinked) await this.follow();
  }

  async prepareForPaper() {
    const { place } = this;
    if (this.forPaper?.place === place) return;
    const holder = element("div");
    (await vegaEmbed(holder, fitted(this.view, PRINT_WIDTH[this.paper], false), EMBEDDED)).finalize();
    this.forPaper = { place, holder };
  }

  print() {
    if (this.forPaper?.place !== this.place) return this.draw();
    this.frame.replaceChildren(this.forPaper.holder);
    this.wanted = null;
  }

  async follow() {
    const picked = link.picked ? [{ ...link.picked }] : [];
    await this.drawn?.view.runAsync(null, (view) => view.signal("matches", link.matches).data("picked", picked));
  }

  nearest(event) {
    const distance = (mark) => {
      const { x, y, width, height } = mark.getBoundingClientRect();
      return Math.hypot(x + width / 2 - event.clientX, y + height / 2 - event.clientY);
    };
    const marks = [...this.frame.querySelectorAll(".mark-symbol.role-mark:not([class*='inert_']) > path")];
    const near = marks.map((mark) => [distance(mark), mark]).filter(([away]) => away <= REACH);
    return near.sort(([one], [other]) => one - other)[0]?.[1];
  }

  // A finger does not hover, and is wider than a point.
  tapped(event) {
    const mark = this.nearest(event);
    const { clientX, clientY } = event;
    (mark ?? event.target).dispatchEvent(new PointerEvent("pointermove", { clientX, clientY, bubbles: true }));
    if (this.isLinked) share({ picked: mark?.__data__.datum ?? null });
  }

  // Always in light colours, with its title and its note.
  async save(format) {
    const { view } = this;
    const width = Math.max(SAVED_WIDTH, view.leastWidth);
    const spec = fitted(view, width, false);
    spec.title = { text: view.title, subtitle: [view.reading, view.note].flatMap((text) => wrapped(text, width)) };
    spec.padding = 12;
    const made = await vegaEmbed(element("div"), spec, EMBEDDED);
    const canvas = format === "png" && (await made.view.toCanvas(3));
    const file = canvas
      ? await new Promise((resolve) => canvas.toBlob(resolve))
      : new Blob([await made.view.toSVG()], { type: "image/svg+xml" });
    made.finalize();
    element("a", { href: URL.createObjectURL(file), download: `${this.figure.id}.${format}` }).click();
  }
}

const panels = [...document.querySelectorAll("figure")].map((figure) => new Panel(figure));

// One drawing at a time, with a pause in which the page can answer its reader.
let queue = Promise.resolve();

function inTurn(drawing) {
  const pause = () => new Promise((resolve) => setTimeout(resolve));
  queue = queue.then(drawing).then(pause).catch(console.error);
}

function redraw(panel) {
  inTurn(async () => {
    await panel.draw();
    if (!waitsForDrawings) inTurn(() => panel.prepareForPaper());
  });
}

for (const panel of panels) {
  panel.figure.addEventListener("change", () => redraw(panel));
  panel.frame.addEventListener("click", (event) => panel.tapped(event));
  for (const button of panel.figure.querySelectorAll("[data-save]")) button.onclick = () => panel.save(button.dataset.save);
  if (panel.isLinked) link.addEventListener("change", () => panel.follow());
  new ResizeObserver(() => redraw(panel)).observe(panel.frame);
  redraw(panel); // the observer waits for a frame, which a page that is printed or hidden may not get
}

darkMode.addEventListener("change", () => panels.forEach(redraw));
