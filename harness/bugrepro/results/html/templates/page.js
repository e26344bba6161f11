"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const squaresOf = (root) => all("tbody tr:not([hidden]) .square:not([hidden])", root);
const casesOf = (part) => (part.dataset.of ? JSON.parse(part.dataset.of) : [part.dataset.case]);
const dialog = document.querySelector("dialog");

// The address holds the filters and the open square. The page only ever shows what it says.

function address(square) {
  const parts = {
    filter: byId("text").value,
    verdict: byId("verdict").value,
    surprises: byId("surprises").checked ? "only" : "",
    open: square?.dataset.name,
  };
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;
}

function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  byId("text").value = asked.get("filter") ?? "";
  byId("verdict").value = asked.get("verdict") ?? "";
  byId("surprises").checked = asked.has("surprises");
  filter();
  const square = all(".square").find((each) => each.dataset.name === asked.get("open"));
  if (!square) return dialog.close();
  if (!history.state) {
    // It was opened by a link, and Back must still find the page behind it, at this square.
    square.scrollIntoView({ block: "center", inline: "center" });
    history.replaceState(null, "", address());
    history.pushState("open", "", address(square));
  }
  square.focus();
  byId("opened").textContent = square.dataset.name;
  byId("contents").replaceChildren(square.nextElementSibling.content.cloneNode(true));
  const notes = all(".boundaries > div", square.closest(".package"));
  const own = notes.find((note) => note.dataset.case === square.closest("tr").dataset.case);
  // It goes beside the command that names it, since another case may have a file of that name.
  const command = dialog.querySelector(".copyable:has(.replay)") ?? byId("contents").lastElementChild;
  command.after(own?.querySelector(".script")?.cloneNode(true) ?? "");
  dialog.showModal();
  byId("contents").scrollTop = 0;
}

// Filters

const isRelease = (word) => /^\d+\.\d/.test(word);
const isOf = (release, word) => `${release}.`.startsWith(`${word.replace(/\.$/, "")}.`);

// The cells on either side of a release that has none of its own.
function cellsAround(cells, word) {
  const releases = cells.filter((cell) => isRelease(cell.dataset.release));
  const isLater = (cell) => cell.dataset.release.localeCompare(word, "en", { numeric: true }) > 0;
  const next = isRelease(word) ? releases.findIndex(isLater) : -1;
  return next > 0 ? releases.slice(next - 1, next + 1) : [];
}

function filterRow(row, words, isWanted, byVerdict) {
  const title = row.closest(".package").querySelector("h2").textContent;
  const names = all("a, .name, small", row.cells[0]).map((each) => each.textContent);
  const text = [title, row.dataset.scripts, ...names].join(" ").toLowerCase();
  const cells = all("[data-release]", row);
  const named = [];
  const notRun = [];
  row.hidden = false;
  for (const word of words) {
    const own = cells.filter((cell) => isOf(cell.dataset.release, word));
    if (!own.length && text.includes(word)) continue;
    const found = own.length ? own : cellsAround(cells, word);
    if (!own.length) notRun.push(word);
    if (!found.length) row.hidden = true;
    named.push(...found);
  }
  for (const cell of cells) {
    const marks = all(".mark", cell);
    for (const mark of marks) mark.hidden = !isWanted(mark);
    cell.firstElementChild.hidden =
      (named.length > 0 && !named.includes(cell)) || (byVerdict && marks.every((mark) => mark.hidden));
  }
  if (byVerdict && cells.every((cell) => cell.firstElementChild.hidden)) row.hidden = true;
  row.querySelector(".nearest").textContent = notRun.length
    ? `Not run on ${notRun.join(" or ")}. These are the nearest.`
    : "";
}

// What a filter leaves must not lie beyond the edge of a wide table.
function hideEmptyColumns(table, isFiltered) {
  const filled = all("tr:not([hidden]) > td > :first-child:not([hidden])", table);
  const kept = new Set(filled.map((each) => each.parentNode.cellIndex));
  for (const row of table.rows) {
    [...row.cells].forEach((cell, at) => (cell.hidden = isFiltered && at > 0 && !kept.has(at)));
  }
}

function hasWords(element, words) {
  const text = element.textContent.toLowerCase();
  const releases = text.match(/\d+(\.\w+)+/g) ?? [];
  return words.every((word) => (isRelease(word) ? releases.some((each) => isOf(each, word)) : text.includes(word)));
}

function filter() {
  const words = byId("text").value.toLowerCase().split(/[\s=]+/).filter(Boolean);
  const verdict = byId("verdict").value;
  const surprises = byId("surprises").checked;
  const byVerdict = Boolean(verdict) || surprises;
  const isFiltered = byVerdict || words.length > 0;
  const isWanted = (mark) =>
    (!verdict || mark.dataset.verdict === verdict) &&
    (!surprises || mark.classList.contains("surprise"));

  for (const section of all(".package")) {
    const rows = all("tr[data-case]", section);
    for (const row of rows) filterRow(row, words, isWanted, byVerdict);
    const cases = new Set(rows.filter((row) => !row.hidden).map((row) => row.dataset.case));
    for (const note of all(".boundaries > div", section)) note.hidden = !cases.has(note.dataset.case);
    section.hidden = !cases.size;
    hideEmptyColumns(section.querySelector(".grid"), isFiltered);
    const squares = squaresOf(section);
    setTabStop(section, squares.find((square) => square.getAttribute("tabindex") === "0") ?? squares[0]);
  }
  // All else goes with its case's row, or is found by its own words.
  const inTables = new Set(all("tr[data-case]:not([hidden])").map((row) => row.dataset.case));
  for (const part of all("[data-of]")) {
    const isFound = byVerdict
      ? !verdict && "surprise" in part.dataset && hasWords(part, words)
      : hasWords(part, words);
    part.hidden = !isFound && !casesOf(part).some((name) => inTables.has(name));
  }
  for (const section of all("section:has([data-of])")) {
    section.hidden = !section.querySelector("[data-of]:not([hidden])");
  }
  byId("key")?.toggleAttribute("hidden", !inTables.size);
  byId("nothing").hidden = !isFiltered || all("section:not([hidden])").length > 0;
  const count = (parts) => new Set(parts.flatMap(casesOf)).size;
  const parts = all("tr[data-case], tbody[data-of], section[data-of]");
  // An answer about several cases does not make them all count as shown.
  const shown = parts.filter((part) => !part.hidden && (!isFiltered || casesOf(part).length === 1));
  byId("shown").textContent = `Cases shown: ${count(shown)} of ${count(parts)}`;
}

// The keyboard

// One tab stop a table: with one a square, the next table would be a thousand presses away.
function setTabStop(table, stop) {
  for (const square of all(".square", table)) square.tabIndex = square === stop ? 0 : -1;
}

function squareBeyond(square, key) {
  const row = square.closest("tr");
  const own = squaresOf(row);
  const at = own.indexOf(square);
  const along = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: own.length - 1 }[key];
  if (along !== undefined) return own[along] ?? square;
  const step = { ArrowUp: -1, ArrowDown: 1 }[key];
  if (!step) return null;
  const rows = [...row.parentNode.rows].filter((each) => squaresOf(each).length);
  const next = rows[rows.indexOf(row) + step];
  const distance = (other) => Math.abs(other.parentNode.cellIndex - square.parentNode.cellIndex);
  return next ? squaresOf(next).sort((a, b) => distance(a) - distance(b))[0] : square;
}

function showFocus(table, square) {
  const headers = [...table.rows[0].cells];
  for (const header of headers) {
    header.classList.toggle("current", header.cellIndex === square.parentNode.cellIndex);
  }
  setTabStop(table, square);
  // The headers stay in view, and would cover it.
  const corner = headers[0];
  table.parentNode.style.scrollPadding = `${corner.offsetHeight}px 0 0 ${corner.offsetWidth}px`;
  if (square.matches(":focus-visible")) square.scrollIntoView({ block: "nearest", inline: "nearest" });
}

async function copy(button) {
  const text = button.previousElementSibling;
  for (const other of all(".copy")) other.textContent = "Copy";
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    // A page that is served without https has no clipboard.
    getSelection().selectAllChildren(text);
    button.textContent = "Press Ctrl+C";
  }
}

for (const table of all(".grid")) {
  const scroller = table.parentNode;
  new ResizeObserver(() => {
    scroller.previousElementSibling.hidden = scroller.scrollWidth <= scroller.clientWidth;
  }).observe(scroller);
  table.addEventListener("focusin", ({ target }) => {
    if (target.matches(".square")) showFocus(table, target);
  });
  table.addEventListener("focusout", () => table.querySelector(".current")?.classList.remove("current"));
  table.addEventListener("keydown", (event) => {
    const plain = event.target.matches(".square") && !(event.altKey || event.metaKey);
    const next = plain && squareBeyond(event.target, event.key);
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
}
addEventListener("click", ({ target }) => {
  if (target.matches(".copy")) copy(target);
  if (target === byId("close")) dialog.close();
  if (target.closest(".square")) {
    history.pushState("open", "", address(target.closest(".square")));
    followAddress();
  }
});
dialog.addEventListener("close", () => history.state && !dialog.open && history.back());
for (const change of ["input", "change"]) {
  byId("filters").addEventListener(change, () => {
    history.replaceState(null, "", address());
    filter();
  });
}
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("filters").addEventListener("reset", (event) => {
  event.preventDefault();
  history.replaceState(null, "", "#");
  followAddress();
  byId("text").focus();
});
addEventListener("popstate", followAddress);
byId("legend")?.toggleAttribute("open", innerWidth > 600);
followAddress();
