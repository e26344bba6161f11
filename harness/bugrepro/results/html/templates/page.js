"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const squaresOf = (root) => all("tbody tr:not([hidden]) .square:not([hidden])", root);
const dialog = document.querySelector("dialog");

function openSquare(square) {
  byId("contents").replaceChildren(square.nextElementSibling.content.cloneNode(true));
  dialog.showModal();
  dialog.scrollTop = 0;
}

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

function filter() {
  const words = byId("text").value.toLowerCase().split(/\s+/).filter(Boolean);
  const verdict = byId("verdict").value;
  const surprises = byId("surprises").checked;
  const narrowed = Boolean(verdict) || surprises;
  const mentions = (text) => words.every((word) => text.toLowerCase().includes(word));
  const wanted = (mark) =>
    (!verdict || mark.dataset.verdict === verdict) &&
    (!surprises || mark.classList.contains("surprise"));

  for (const section of all(".package")) {
    for (const mark of all(".square .mark", section)) mark.hidden = !wanted(mark);
    for (const square of all(".square", section)) {
      square.hidden = !square.querySelector(".mark:not([hidden])");
    }
    const cases = new Set();
    for (const row of all("tbody tr", section)) {
      row.hidden =
        !mentions(`${row.cells[0].textContent} ${row.dataset.words}`) ||
        (narrowed && !row.querySelector(".square:not([hidden])"));
      if (!row.hidden) cases.add(row.dataset.case);
    }
    for (const note of all(".boundaries div", section)) note.hidden = !cases.has(note.dataset.case);
    section.hidden = !cases.size;
    section.classList.toggle("filtered", narrowed);
    setTabStop(section, squaresOf(section)[0]);
  }
  for (const section of all(".list")) {
    for (const item of all("li", section)) {
      item.hidden =
        !mentions(item.textContent) || Boolean(verdict) || (surprises && !("surprise" in item.dataset));
    }
    section.hidden = !section.querySelector("li:not([hidden])");
  }
  const count = (selector) => new Set(all(selector).map((row) => row.dataset.case)).size;
  byId("shown").textContent =
    `Cases shown: ${count("tr[data-case]:not([hidden])")} of ${count("tr[data-case]")}`;
}

for (const table of all(".grid")) {
  table.addEventListener("click", (event) => {
    const square = event.target.closest(".square");
    if (square) openSquare(square);
  });
  table.addEventListener("focusin", (event) => {
    if (event.target.matches(".square")) setTabStop(table, event.target);
  });
  table.addEventListener("keydown", (event) => {
    const plain = event.target.matches(".square") && !(event.altKey || event.metaKey);
    const next = plain && squareBeyond(event.target, event.key);
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
}
byId("close").addEventListener("click", () => dialog.close());
byId("filters").addEventListener("input", filter);
byId("filters").addEventListener("change", filter);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
// Going back to the page restores the form's values only after scripts have run.
addEventListener("pageshow", filter);
filter();
