// Stepping through the worst rows and tagging them. The user's text enters the page only as text nodes.
"use strict";
(() => {
  const Z = 1.6448536269514722; // for 90% intervals
  const LONG_TEXT = 60; // characters; a longer value gets the full width
  const TINY_IMAGE = 64; // pixels; a smaller image is enlarged without smoothing
  const part = (name) => document.getElementById(`tag-${name}`);
  const panel = document.getElementById("tagging");
  const data = JSON.parse(part("data").textContent);
  const rows = data.rows;
  let place = 0;
  let read, tags; // a set of rows, and a map from each tag to its set of rows

  function element(name, children = [], properties = {}) {
    const made = Object.assign(document.createElement(name), properties);
    made.append(...[children].flat());
    return made;
  }

  // Storage

  function adopt(state) {
    read = new Set(state.read);
    tags = new Map(state.tags.map(([name, tagged]) => [name, new Set(tagged)]));
  }

  function withStorage(use) {
    try {
      use(localStorage);
      part("storage").textContent = "This browser keeps your tags. To read an export back: fitdoctor errors … --tags FILE";
    } catch {
      part("storage").textContent = "Tags cannot be kept here, so export them before you close or reload this page.";
    }
  }

  function restore() {
    adopt(data.start);
    withStorage((storage) => {
      const state = JSON.parse(storage.getItem(data.storage));
      if (state) adopt(state);
    });
  }

  function changed() {
    const state = { read: [...read], tags: [...tags].map(([name, tagged]) => [name, [...tagged]]) };
    withStorage((storage) => storage.setItem(data.storage, JSON.stringify(state)));
    showTags();
  }

  // Figures, as in errors/tags.py

  const total = (some, power = 1) => some.reduce((sum, row) => sum + row.ceiling ** power, 0);
  const percent = (share) => `${Math.round(100 * share)}%`;

  function figure(value) {
    if (value && (value < 1e-4 || value >= 1e7)) return value.toExponential(2).replace("+", "");
    return value ? value.toLocaleString("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 }) : "0";
  }

  function wilson(share, count) {
    const centre = (share * count + Z ** 2 / 2) / (count + Z ** 2);
    const margin = (Z * Math.sqrt(Math.max(share * (1 - share), 0) * count + Z ** 2 / 4)) / (count + Z ** 2);
    return [share, share ? centre - margin : 0, Math.min(centre + margin, 1)];
  }

  function weighed(name, seen) {
    const tagged = seen.filter((row) => tags.get(name).has(row.row));
    const known = total(tagged);
    const unread = Math.max(data.error - total(seen), 0);
    const ceiling = wilson(known / total(seen), total(seen) ** 2 / total(seen, 2)).map((share) => known + unread * share);
    return { name, count: tagged.length, share: wilson(tagged.length / seen.length, seen.length), ceiling, known };
  }

  // Display

  function estimate([value, low, high], format) {
    return element("td", [format(value), element("span", `${format(low)} to ${format(high)}`, { className: "hint" })]);
  }

  function showFigures() {
    const seen = rows.filter((row) => read.has(row.row));
    const figures = seen.length ? [...tags.keys()].map((name) => weighed(name, seen)).filter((tag) => tag.count) : [];
    figures.sort((a, b) => b.ceiling[0] - a.ceiling[0]);
    const header = element("tr", ["tag", "rows", "share", "ceiling", "at least"].map((name) => element("th", name)));
    const lines = figures.map((tag) =>
      element("tr", [
        element("th", tag.name, { scope: "row" }),
        element("td", `${tag.count}`),
        estimate(tag.share, percent),
        estimate(tag.ceiling, figure),
        element("td", figure(tag.known)),
      ]),
    );
    part("figures").replaceChildren(...(lines.length ? [header, ...lines] : []));
    part("summary").textContent = lines.length
      ? `Shares are of the ${seen.length} read, which hold ${percent(total(seen) / data.error)} of the error. ` +
        "A ceiling supposes that the unread errors are like these; “at least” counts the tagged rows alone."
      : `${seen.length} read, none tagged. Each tag's share and ceiling will show here.`;
  }

  function showTags() {
    const buttons = part("choices").children; // kept, so that the one with the focus stays
    while (buttons.length > tags.size) buttons[buttons.length - 1].remove();
    [...tags].forEach(([name, tagged], k) => {
      const button = buttons[k] ?? part("choices").appendChild(element("button", [], { type: "button" }));
      button.replaceChildren(...(k < 9 ? [element("kbd", `${k + 1}`, { ariaHidden: "true" }), " "] : []), name);
      button.ariaPressed = tagged.has(rows[place].row);
      button.onclick = () => toggle(name);
    });
    const done = read.has(rows[place].row);
    part("place").textContent = `${place + 1} of ${rows.length}${done ? ", read" : ""}`;
    part("previous").ariaDisabled = place === 0;
    part("next").ariaDisabled = place === rows.length - 1 && done;
    showFigures();
  }

  function fields(names, values) {
    const items = values.flatMap((value, k) => {
      const className = value === null ? "missing" : value.length > LONG_TEXT ? "long" : "";
      return [element("dt", names[k]), element("dd", value ?? "missing", { className, dir: "auto" })];
    });
    return items.length ? [element("dl", items)] : [];
  }

  function picture({ image, name }) {
    if (!image) return [];
    if (image.fault) return [element("p", image.fault, { className: "note" })];
    const shown = element("img", [], { src: image.source, alt: `The image of row ${name}` });
    shown.onload = () => shown.classList.toggle("tiny", shown.naturalWidth < TINY_IMAGE);
    return [shown];
  }

  function showRow() {
    const row = rows[place];
    const title = element("strong", `Row ${row.name}`);
    part("row").replaceChildren(title, ...picture(row), ...fields(data.outcome, row.outcome), ...fields(data.columns, row.values));
  }

  // Actions

  function step(by) {
    if (by > 0) read.add(rows[place].row);
    place = Math.min(Math.max(place + by, 0), rows.length - 1);
    showRow();
    changed();
  }

  function toggle(name) {
    const { row } = rows[place];
    if (!tags.get(name).delete(row)) tags.get(name).add(row);
    read.add(row);
    changed();
  }

  function addTag() {
    const typed = part("new").value.trim().replace(/\s+/g, " ");
    part("new").value = "";
    if (!typed) return part("new").focus();
    const name = [...tags.keys()].find((known) => known.toLowerCase() === typed.toLowerCase()) ?? typed;
    for (const [other, tagged] of tags) if (!tagged.size) tags.delete(other); // which is how a slip is removed
    if (!tags.has(name)) tags.set(name, new Set());
    tags.get(name).delete(rows[place].row);
    toggle(name);
    panel.focus({ preventScroll: true });
  }

  // The format is described in errors/tags.py.
  function exportTags() {
    const inert = (text) => (/^\s*[=+\-@]/.test(text) && !Number.isFinite(Number(text)) ? `'${text}` : text);
    const line = (cells) => cells.map((cell) => `"${inert(`${cell}`.replace(/[\t\r\n]/g, " ")).replaceAll('"', '""')}"`).join(",");
    const used = [...tags].filter(([, tagged]) => tagged.size);
    const header = ["format_version", "analysis", "row", "index", "true", "predicted", "read", ...used.map(([name]) => `tag: ${name}`)];
    const lines = rows.map(({ row, name, outcome }) => {
      const marks = [read, ...used.map(([, tagged]) => tagged)].map((marked) => (marked.has(row) ? 1 : 0));
      return [data.version, data.key, row, name, outcome[0], outcome[1], ...marks];
    });
    // The byte order mark tells spreadsheets that the file is UTF-8.
    const file = new Blob(["\ufeff", ...[header, ...lines].map((cells) => `${line(cells)}\r\n`)], { type: "text/csv" });
    element("a", [], { href: URL.createObjectURL(file), download: "tags.csv" }).click();
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const numbered = /^[1-9]$/.test(event.key) && [...tags.keys()][event.key - 1];
    const actions =
      event.target === part("new")
        ? { Enter: addTag, Escape: () => panel.focus({ preventScroll: true }) }
        : { ArrowRight: () => step(1), ArrowLeft: () => step(-1), t: () => part("new").focus(), T: () => part("new").focus() };
    const action = numbered && event.target !== part("new") ? () => toggle(numbered) : actions[event.key];
    if (action) {
      event.preventDefault();
      action();
    }
  }

  part("previous").onclick = () => step(-1);
  part("next").onclick = () => step(1);
  part("add").onclick = addTag;
  part("export").onclick = exportTags;
  panel.onkeydown = onKey;
  // Another tab's tags would otherwise be overwritten by this one's next change.
  addEventListener("storage", (event) => {
    if (event.key !== data.storage) return;
    restore();
    showTags();
  });

  restore();
  place = Math.max(rows.findLastIndex(({ row }) => read.has(row)), 0);
  showRow();
  showTags();
  panel.hidden = false;
  panel.previousElementSibling.classList.add("replaced");
})();
