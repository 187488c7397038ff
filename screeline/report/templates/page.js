// Copying SQL, and printing.
function quoted(text) {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

// The file does not hold the store's path, since it may be mailed. While it lies in the store, its address tells.
const store = document.getElementById("store");
const storeName = store?.textContent;

function locateStore() {
  if (!store || location.protocol !== "file:") return;
  const path = decodeURIComponent(location.pathname).replace(/^\/(?=\w:)/, "");
  const end = path.lastIndexOf(`/runs/${runId}/`);
  if (end > 0) store.textContent = quoted(path.slice(0, end));
}

locateStore();

function copies(button, text) {
  const label = button.textContent;
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = label), 1500);
    } catch {
      prompt("Copy this:", text); // a page that is served without HTTPS has no clipboard
    }
  };
  return button;
}

for (const button of document.querySelectorAll("[data-copy]")) copies(button, button.dataset.copy);

function showQueries({ figure, view }) {
  const command = document.getElementById("command")?.textContent;
  const blocks = view.sql.flatMap((query) => {
    const actions = element("p", { className: "actions" }, copies(element("button", {}, "Copy SQL"), query));
    if (command) actions.append(" ", copies(element("button", {}, "Copy as a command"), `${command} ${quoted(query)}`));
    return [element("pre", { className: "sql" }, query), actions];
  });
  figure.querySelector(".queries").replaceChildren(...blocks);
}

for (const panel of panels) {
  showQueries(panel);
  panel.figure.addEventListener("change", () => showQueries(panel));
}

// After a tap, no pointer leaves the mark, so its tooltip would stay.
for (const type of ["scroll", "pointerdown"]) {
  addEventListener(type, () => document.getElementById("vg-tooltip-element")?.classList.remove("visible"), true);
}

let openedForPrint = [];

addEventListener("beforeprint", () => {
  printing = true;
  if (store) store.textContent = storeName; // a PDF is mailed too
  openedForPrint = [...document.querySelectorAll("details:not([open], figure details)")];
  for (const details of openedForPrint) details.open = true;
  for (const panel of panels) panel.print();
});

addEventListener("afterprint", () => {
  printing = false;
  locateStore();
  for (const details of openedForPrint) details.open = false;
  panels.forEach(redraw);
});
