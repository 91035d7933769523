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
  let keys; // a map from each tag to its number, which it keeps for as long as it exists

  function element(name, children = [], properties = {}) {
    const made = Object.assign(document.createElement(name), properties);
    made.append(...[children].flat());
    return made;
  }

  // Storage

  function adopt(state) {
    read = new Set(state.read);
    tags = new Map(state.tags.map(([name, tagged]) => [name, new Set(tagged)]));
    keys = new Map(state.tags.map(([name, , key], k) => [name, key ?? k + 1]));
  }

  function thisFile() {
    const name = decodeURIComponent(location.pathname.split("/").pop());
    return /^[\p{L}\d_][\p{L}\d_.-]*\.html?$/u.test(name) ? name : "THIS_REPORT.html";
  }

  function withStorage(use) {
    try {
      use(localStorage);
      const command = element("code", `fitdoctor errors ${thisFile()} --tags tags.csv`);
      part("storage").replaceChildren("This browser keeps your tags. To read an export back: ", command);
    } catch {
      part("storage").textContent = "Tags cannot be kept here, so export them before you close or reload this page.";
    }
  }

  function restore() {
    adopt(data.start);
    withStorage((storage) => {
      const [own, older] = [data.storage, data.older_storage].map((name) => JSON.parse(storage.getItem(name)));
      if (own ?? older) adopt(own ?? older);
      part("older").hidden = Boolean(own) || !older?.read.length;
    });
  }

  function changed() {
    const state = { read: [...read], tags: [...tags].map(([name, tagged]) => [name, [...tagged], keys.get(name)]) };
    withStorage((storage) => storage.setItem(data.storage, JSON.stringify(state)));
    part("older").hidden = true;
    showTags();
  }

  const isTagged = (row) => [...tags.values()].some((tagged) => tagged.has(row));
  const unused = () => [...tags.keys()].filter((name) => !tags.get(name).size);
  const lastRead = () => Math.max(rows.findLastIndex(({ row }) => read.has(row)), 0);
  const skipped = () => rows.slice(0, Math.max(place, lastRead())).filter(({ row }) => !read.has(row));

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
    const { row } = rows[place];
    [...keys].sort((a, b) => a[1] - b[1]).forEach(([name, key], k) => {
      const button = buttons[k] ?? part("choices").appendChild(element("button", [], { type: "button" }));
      button.replaceChildren(...(key <= 9 ? [element("kbd", `${key}`, { ariaHidden: "true" }), " "] : []), name);
      button.ariaPressed = tags.get(name).has(row);
      button.onclick = () => toggle(name);
    });
    part("none").ariaPressed = read.has(row) && !isTagged(row);
    part("prune").hidden = !unused().length;
    part("place").textContent = `${place + 1} of ${rows.length}${read.has(row) ? ", read" : ""}`;
    part("previous").ariaDisabled = place === 0;
    part("next").ariaDisabled = place === rows.length - 1;
    // Leaving out rows that were read and had no tag would raise every share.
    const passed = skipped().length;
    part("skipped").hidden = !passed;
    part("skipped").firstChild.textContent = `The shares leave out ${passed} ${passed === 1 ? "row" : "rows"} that you passed without a mark.`;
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
    place = Math.min(Math.max(place + by, 0), rows.length - 1);
    showRow();
    showTags();
  }

  function toggle(name) {
    const { row } = rows[place];
    if (!tags.get(name).delete(row)) tags.get(name).add(row);
    if (isTagged(row)) read.add(row);
    else read.delete(row);
    changed();
  }

  function toggleNone() {
    const { row } = rows[place];
    if (isTagged(row) || !read.delete(row)) read.add(row);
    for (const tagged of tags.values()) tagged.delete(row);
    changed();
  }

  // For a button that then vanishes, and would take the focus with it.
  const once = (change) => () => {
    change();
    changed();
    panel.focus({ preventScroll: true });
  };

  function addTag() {
    const typed = part("new").value.trim().replace(/\s+/g, " ");
    part("new").value = "";
    if (!typed) return part("new").focus();
    const name = [...tags.keys()].find((known) => known.toLowerCase() === typed.toLowerCase()) ?? typed;
    if (!tags.has(name)) {
      let key = 1;
      while ([...keys.values()].includes(key)) key += 1;
      tags.set(name, new Set());
      keys.set(name, key);
    }
    tags.get(name).delete(rows[place].row);
    toggle(name);
    panel.focus({ preventScroll: true });
  }

  // The format is described in errors/tags.py.
  function exportTags() {
    const inert = (text) => (/^\s*[=+\-@]/.test(text) && !Number.isFinite(Number(text)) ? `'${text}` : text);
    const line = (cells) => cells.map((cell) => `"${inert(`${cell}`.replace(/[\t\r\n]/g, " ")).replaceAll('"', '""')}"`).join(",");
    const used = [...tags].filter(([, tagged]) => tagged.size);
    const header = ["format_version", "analysis", "model", "row", "index", "true", "predicted", "read", ...used.map(([name]) => `tag: ${name}`)];
    const lines = rows.map(({ row, name, outcome }) => {
      const marks = [read, ...used.map(([, tagged]) => tagged)].map((marked) => (marked.has(row) ? 1 : 0));
      return [data.version, data.key, data.model, row, name, outcome[0], outcome[1], ...marks];
    });
    // The byte order mark tells spreadsheets that the file is UTF-8.
    const file = new Blob(["\ufeff", ...[header, ...lines].map((cells) => `${line(cells)}\r\n`)], { type: "text/csv" });
    element("a", [], { href: URL.createObjectURL(file), download: "tags.csv" }).click();
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const numbered = [...keys.keys()].find((name) => `${keys.get(name)}` === event.key);
    const actions =
      event.target === part("new")
        ? { Enter: addTag, Escape: () => panel.focus({ preventScroll: true }) }
        : { 0: toggleNone, ArrowRight: () => step(1), ArrowLeft: () => step(-1), t: () => part("new").focus(), T: () => part("new").focus() };
    const action = numbered && event.target !== part("new") ? () => toggle(numbered) : actions[event.key];
    if (action) {
      event.preventDefault();
      action();
    }
  }

  part("previous").onclick = () => step(-1);
  part("next").onclick = () => step(1);
  part("add").onclick = addTag;
  part("none").onclick = toggleNone;
  part("prune").onclick = once(() => unused().forEach((name) => tags.delete(name) && keys.delete(name)));
  part("count").onclick = once(() => skipped().forEach(({ row }) => read.add(row)));
  part("discard").onclick = once(() => adopt(data.start));
  part("export").onclick = exportTags;
  panel.onkeydown = onKey;
  // Another tab's tags would otherwise be overwritten by this one's next change.
  addEventListener("storage", (event) => {
    if (event.key !== data.storage) return;
    restore();
    showTags();
  });

  restore();
  place = lastRead();
  showRow();
  showTags();
  panel.hidden = false;
  panel.previousElementSibling.classList.add("replaced");
})();
