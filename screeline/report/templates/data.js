// The payload, and small helpers for the scripts that follow.
const { runId, config, dark, badges, views, datasets } = JSON.parse(document.getElementById("payload").textContent);
const list = JSON.parse(document.getElementById("listed").textContent);

function unpacked(packed) {
  const columns = Object.entries(packed);
  return (columns[0]?.[1].values ?? []).map((_, row) =>
    Object.fromEntries(columns.map(([field, { texts, values }]) => [field, texts ? texts[values[row]] : values[row]])),
  );
}

// Children are nodes or strings, so a user's text never becomes markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// What the list and the map share: the chosen row, and the rows that the search leaves (null for all).
const link = Object.assign(new EventTarget(), { picked: null, matches: null });

function share(change) {
  Object.assign(link, change);
  link.dispatchEvent(new Event("change"));
}
