// The list of rows: search, sorting, pages, and its link with the map.
const PAGE_ROWS = 14;
const collator = new Intl.Collator("en", { numeric: true });
const figures = new Intl.NumberFormat("en", { maximumSignificantDigits: 6, useGrouping: false });

function badge(cluster) {
  const [background, color] = badges[(cluster - 1) % badges.length];
  const made = element("span", { className: "badge" }, cluster);
  Object.assign(made.style, { background, color });
  return made;
}

function written(value) {
  return typeof value === "number" && !Number.isInteger(value) && Math.abs(value) < 1e5 ? figures.format(value) : String(value ?? "");
}

class RowList {
  constructor(card) {
    this.card = card;
    this.search = card.querySelector("input");
    this.filter = card.querySelector("select");
    const names = card.querySelector("table").dataset;
    const titles = { id: names.id, cluster: names.cluster, previous: "Before", unusual: "Unusual", ...list.titles };
    this.columns = Object.entries(titles).filter(([field]) => field in list.columns);
    this.rows = unpacked(list.columns);
    this.order = { field: "source_row", sign: 1 };
    card.querySelector("thead").append(element("tr", {}, ...this.columns.map((column) => this.heading(...column))));
    this.search.oninput = this.filter.onchange = () => this.narrow();
    for (const button of card.querySelectorAll("[data-turn]")) button.onclick = () => this.turnTo(this.page + Number(button.dataset.turn));
    link.addEventListener("change", () => this.follow());
    this.narrow();
  }

  isNumber(field) {
    return field in list.titles && !list.columns[field].texts;
  }

  heading(field, title) {
    const heading = element("th", { className: this.isNumber(field) ? "n" : "" }, element("button", {}, title));
    heading.onclick = () => {
      this.order = { field, sign: this.order.field === field ? -this.order.sign : 1 };
      for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", this.order.sign > 0 ? "ascending" : "descending");
      this.narrow();
    };
    return heading;
  }

  passes(row) {
    const tests = {
      all: true,
      unusual: row.unusual,
      moved: row.previous && row.previous !== row.cluster,
      new: !row.previous,
    };
    return this.filter.value in tests ? tests[this.filter.value] : String(row.cluster) === this.filter.value;
  }

  // Empty cells come last either way. An id that is exactly what was typed comes first.
  narrow() {
    const typed = this.search.value.trim().toLowerCase();
    const searched = this.columns.map(([field]) => field).filter((field) => field !== "cluster" && field !== "previous");
    const holds = (row) => !typed || searched.some((field) => written(row[field]).toLowerCase().includes(typed));
    const { field, sign } = this.order;
    const compare = (one, other) => (typeof one === "number" ? one - other : collator.compare(one, other));
    const exact = (row) => row.id.toLowerCase() === typed;
    const empty = (row) => row[field] === null;
    this.shown = this.rows.filter((row) => this.passes(row) && holds(row));
    this.shown.sort((one, other) => exact(other) - exact(one) || empty(one) - empty(other) || sign * compare(one[field], other[field]));
    const matches = this.shown.length < this.rows.length ? Object.fromEntries(this.shown.map((row) => [row.source_row, true])) : null;
    this.page = 0;
    this.card.classList.toggle("unsearched", !matches && this.rows.length > PAGE_ROWS);
    share({ matches, picked: typed && this.shown.length === 1 ? this.shown[0] : null });
  }

  // A point of the map may be on another page, or outside the search.
  follow() {
    const { picked } = link;
    const isPicked = (row) => row.source_row === picked?.source_row;
    if (picked && !this.shown.some(isPicked) && this.rows.some(isPicked)) {
      this.show("all");
      return share({ picked });
    }
    const place = this.shown.findIndex(isPicked);
    this.turnTo(place < 0 ? this.page : Math.floor(place / PAGE_ROWS));
  }

  show(which) {
    this.search.value = "";
    this.filter.value = which;
    this.narrow();
  }

  turnTo(page) {
    this.page = page;
    const start = page * PAGE_ROWS;
    const rows = this.shown.slice(start, start + PAGE_ROWS);
    const hadFocus = this.card.querySelector("tbody").contains(document.activeElement);
    this.card.querySelector("tbody").replaceChildren(...rows.map((row) => this.line(row)));
    if (hadFocus) this.card.querySelector(".picked")?.focus({ preventScroll: true });
    const counts = [start + 1, start + rows.length, this.shown.length].map((count) => count.toLocaleString("en"));
    this.card.querySelector("[role=status]").textContent = rows.length ? `${counts[0]}–${counts[1]} of ${counts[2]}` : "No listed row matches.";
    const [previous, next] = this.card.querySelectorAll("[data-turn]");
    previous.disabled = page === 0;
    next.disabled = start + PAGE_ROWS >= this.shown.length;
  }

  line(row) {
    const isPicked = row.source_row === link.picked?.source_row;
    const line = element("tr", { className: isPicked ? "picked" : "", tabIndex: 0 }, ...this.columns.map(([field]) => this.cell(row, field)));
    line.onclick = () => share({ picked: isPicked ? null : row });
    line.onkeydown = (event) => event.key === "Enter" && line.click();
    return line;
  }

  cell(row, field) {
    const value = row[field];
    if (field === "cluster" || field === "previous") {
      const cell = element("td", { className: field }, value ? badge(value) : "new");
      cell.classList.toggle("same", field === "previous" && value === row.cluster);
      const name = this.filter.querySelector(`[value="${value}"]`)?.dataset.name;
      if (name && this.columns.length === 2) cell.append(element("small", {}, name));
      return cell;
    }
    const isFill = Boolean(row.filled?.split(" ").includes(field));
    const shown = isFill && typeof value === "number" && Math.abs(value) < 1e3 ? Number(value.toPrecision(3)) : value;
    const cell = element("td", { className: this.isNumber(field) ? "n" : field }, written(shown));
    cell.classList.toggle("filled", isFill);
    return cell;
  }
}

const rowList = list && new RowList(document.getElementById("list"));

for (const button of document.querySelectorAll("[data-show]")) {
  button.onclick = () => {
    rowList.show(button.dataset.show);
    rowList.card.scrollIntoView({ block: "center" });
  };
}
