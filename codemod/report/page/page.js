"use strict";

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const isOn = (button, state = "aria-pressed") => button.getAttribute(state) === "true";
const openerOf = (section) => one(".opener", section);
const isOpen = (section) => isOn(openerOf(section), "aria-expanded");

const repositories = all(".repository");
const groups = all(".group");
const filters = all("[data-filter]");
const search = one("#search");
const isFleet = search !== null;

// Settings and marks. A browser may refuse storage to a file, and the page then works without.

function recall(name) {
  try {
    return localStorage.getItem(`codemod.${name}`);
  } catch {
    return null;
  }
}

function remember(name, value) {
  try {
    if (value === null) localStorage.removeItem(`codemod.${name}`);
    else localStorage.setItem(`codemod.${name}`, value);
  } catch {}
}

function offerSetting(name, byDefault, apply) {
  const button = one(`#${name}`);
  const set = (value) => {
    button.setAttribute("aria-pressed", value);
    apply(value);
  };
  set((recall(name) ?? String(byDefault)) === "true");
  button.addEventListener("click", () => {
    set(!isOn(button));
    remember(name, isOn(button));
  });
}

function markReviewed(repository, isReviewed) {
  repository.classList.toggle("reviewed", isReviewed);
  one(".row input", repository).checked = isReviewed;
  remember(repository.dataset.fingerprint, isReviewed ? "reviewed" : null);
}

// Diffs

function build(repository) {
  const source = one("noscript", repository);
  if (!source) return;
  const cell = source.parentElement;
  cell.parentElement.hidden = true;
  cell.innerHTML = source.textContent; // markup that the template escaped, like the rest of the page
  for (const context of all(".context", cell)) {
    context.appendChild(context.firstChild.cloneNode(true)).className = "new";
  }
  markEditedWords(cell);
}

function owner(id) {
  return document.getElementById(/^r\d+/.exec(id)?.[0]);
}

/** Where lines are replaced one for one, marks the part that differs. */
function markEditedWords(within) {
  if (!CSS.highlights) return;
  const words = (line) => line.textContent.split(/\b/);
  for (const change of all(".change", within)) {
    const [before, after] = [all(".old > div", change), all(".new > div", change)];
    if (before.length !== after.length) continue;
    before.forEach((line, index) => {
      const [a, b] = [words(line), words(after[index])];
      let [start, end] = [0, 0];
      while (a.length && a[0] === b[0]) start += (a.shift(), b.shift()).length;
      while (a.length && a.at(-1) === b.at(-1)) end += (a.pop(), b.pop()).length;
      if (!/\S/.test(line.textContent.slice(0, start)) && end < 2) return;
      markText("old", line, start, line.textContent.length - end);
      markText("new", after[index], start, after[index].textContent.length - end);
    });
  }
}

function markText(name, line, start, end) {
  if (!CSS.highlights.has(name)) CSS.highlights.set(name, new Highlight());
  const texts = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
  for (let text, at = 0; (text = texts.nextNode()); at += text.length) {
    const [startOffset, endOffset] = [Math.max(start - at, 0), Math.min(end - at, text.length)];
    if (startOffset >= endOffset) continue;
    CSS.highlights.get(name).add(new StaticRange({ startContainer: text, startOffset, endContainer: text, endOffset }));
  }
}

// Search

const entriesOf = new Map(
  repositories.map((repository) => [
    repository,
    repository.dataset.search.split("\n").map((entry) => entry.split("\t")),
  ]),
);
const MOST_HITS = 3;

/** A word that is a whole address or path somewhere matches no longer one, such as the same with _2. */
function patternFor(word) {
  const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const whole = new RegExp(`(?<![\\w-])${literal}(?![\\w-])`, "i");
  const isWhole = /\w[./]\w/.test(word) && repositories.some((repository) => whole.test(repository.dataset.search));
  return isWhole ? whole : new RegExp(literal, "i");
}

/** The entries that match, or null unless each pattern matches one. */
function hitsIn(repository, patterns) {
  const entries = entriesOf.get(repository);
  const found = patterns.map((pattern) => entries.filter(([text]) => pattern.test(text)));
  const firsts = found.map((hits) => hits[0]);
  return firsts.every(Boolean) ? [...new Set([...firsts, ...found.flat()])] : null;
}

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function showHits(repository, hits, patterns) {
  const any = new RegExp(`(${patterns.map((pattern) => pattern.source).join("|")})`, "i");
  const lines = hits.slice(0, MOST_HITS).map(([text, place, target]) => {
    const marked = text.split(any).map((part, index) => (index % 2 ? element("mark", {}, part) : part));
    return element("a", { href: `#${target}` }, element("code", { className: "place" }, place), ...marked);
  });
  if (hits.length > MOST_HITS) lines.push(element("small", {}, `and ${hits.length - MOST_HITS} more`));
  one(".hits", repository).hidden = hits.length === 0;
  one(".hits td", repository).replaceChildren(...lines);
}

// The table

/** An open repository's row stays at the top, and is as tall as its name needs. Files must scroll to below it. */
const rowSizes = new ResizeObserver((changes) => changes.forEach(({ target }) => measure(target)));
const measure = (row) => row.parentElement.style.setProperty("--stuck", `${row.offsetHeight}px`);

function setOpen(section, open) {
  openerOf(section).setAttribute("aria-expanded", open);
  if (section.matches(".group")) return showMatches();
  if (open) build(section);
  section.classList.toggle("open", open);
  one(".body", section).hidden = !open;
  if (open) {
    measure(section.rows[0]);
    rowSizes.observe(section.rows[0]);
  }
  if (!open) section.scrollIntoView({ block: "nearest" });
}

function showMatches() {
  const patterns = search.value.split(/\s+/).filter(Boolean).map(patternFor);
  const risks = filters.filter((filter) => isOn(filter)).map((filter) => filter.dataset.filter);
  const matches = repositories.filter((repository) => {
    const hits = hitsIn(repository, patterns);
    showHits(repository, hits ?? [], patterns);
    return (
      hits &&
      risks.every((risk) => one(`[data-risk="${risk}"]`, repository.rows[0])) &&
      !(one("#unread").checked && repository.matches(".reviewed"))
    );
  });
  const folded = groups.filter((group) => !isOpen(group)).map((group) => group.id);
  for (const repository of repositories) {
    repository.hidden = !matches.includes(repository) || folded.includes(repository.dataset.group);
  }
  for (const group of groups) {
    const count = matches.filter((repository) => repository.dataset.group === group.id).length;
    group.hidden = count === 0;
    one("b", group).textContent = count;
  }
  const reviewed = repositories.filter((repository) => repository.matches(".reviewed")).length;
  one("#shown").value = `${matches.length} of ${repositories.length} match, ${reviewed} reviewed`;
  one("#none").hidden = matches.length > 0 || repositories.length === 0;
}

/** What is searched for must not stay folded away. */
function narrow() {
  const isNarrowed = search.value.trim() !== "" || filters.some((filter) => isOn(filter));
  for (const group of groups) openerOf(group).setAttribute("aria-expanded", isNarrowed);
  showMatches();
}

function showAll() {
  search.value = "";
  one("#unread").checked = false;
  for (const filter of filters) filter.setAttribute("aria-pressed", false);
  narrow();
}

/** Goes to a repository or one of its files, whatever hides it. */
function reveal(id) {
  const repository = owner(id);
  if (!repository) return;
  const group = document.getElementById(repository.dataset.group);
  if (repository.hidden && group) setOpen(group, true);
  if (repository.hidden) {
    showAll();
    if (group) setOpen(group, true);
  }
  setOpen(repository, true);
  const target = document.getElementById(id) ?? repository;
  if (target.matches(".file")) target.open = true;
  one(".opener, summary", target).focus({ preventScroll: true });
  target.scrollIntoView();
}

// Keys

/** Moves the focus to the next of `targets` in the page, or with a `step` of -1 to the one before. */
function move(targets, step) {
  const from = document.activeElement;
  const side = step > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const ahead = targets.filter((target) => from.compareDocumentPosition(target) & side && target.checkVisibility());
  const target = ahead.at(step > 0 ? 0 : -1);
  if (!target) return null;
  const section = target.closest(".file, tbody");
  target.focus({ preventScroll: true });
  section.scrollIntoView({ block: section.matches(".open, [open]") ? "start" : "nearest" });
  return section;
}

const focused = () => document.activeElement.closest(".repository");

/** Stays within one repository, so that none of the next is taken for a part of this one. */
function moveToFile(step) {
  const repository = focused() ?? one(".repository.open:not([hidden])");
  if (!repository) return;
  if (!isOpen(repository)) setOpen(repository, true);
  move(all(".file > summary", repository), step);
}

function closeFocused() {
  const repository = focused();
  if (!repository || !isOpen(repository)) return;
  openerOf(repository).focus({ preventScroll: true });
  setOpen(repository, false);
}

function reviewAndGoOn() {
  const repository = focused();
  if (!repository || !isFleet) return;
  const [wasOpen, isReviewed] = [isOpen(repository), !repository.matches(".reviewed")];
  markReviewed(repository, isReviewed);
  if (isReviewed) closeFocused();
  const next = isReviewed && move(all(".opener"), 1);
  showMatches();
  if (wasOpen && next && next.matches(".repository")) reveal(next.id);
}

const keys = {
  j: () => move(all(".opener"), 1),
  k: () => move(all(".opener"), -1),
  n: () => moveToFile(1),
  p: () => moveToFile(-1),
  x: reviewAndGoOn,
  s: () => one("#split").click(),
  d: () => one("#dark").click(),
  "/": () => search?.focus(),
  "?": () => one("#help").click(),
  Escape: closeFocused,
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.key === "Escape" && one("#keys").matches(":popover-open")) return;
  const leavesSearch = ["Enter", "Escape", "ArrowDown"].includes(event.key);
  const action = event.target === search ? leavesSearch && (() => keys.j() ?? search.blur()) : keys[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});

document.addEventListener("click", ({ target }) => {
  const [link, filter, row] = ['a[href^="#"]', "[data-filter]", ".row, .group"].map((kind) => target.closest(kind));
  if (link) {
    const address = link.getAttribute("href");
    if (address === location.hash) setTimeout(reveal, 0, address.slice(1)); // no hashchange will come
  } else if (filter) {
    filter.setAttribute("aria-pressed", !isOn(filter));
    narrow();
  } else if (row && target.matches("input")) {
    markReviewed(row.closest("tbody"), target.checked);
    showMatches();
  } else if (row) {
    const section = row.closest("tbody");
    openerOf(section).focus({ preventScroll: true });
    setOpen(section, !isOpen(section));
  }
});
window.addEventListener("hashchange", () => reveal(location.hash.slice(1)));

offerSetting("split", innerWidth >= 1200, (on) => document.body.classList.toggle("split", on));
offerSetting("dark", matchMedia("(prefers-color-scheme: dark)").matches, (on) => {
  document.documentElement.dataset.theme = on ? "dark" : "light";
});
one("#controls").hidden = false;
if (isFleet) {
  for (const repository of repositories) {
    if (recall(repository.dataset.fingerprint)) markReviewed(repository, true);
  }
  search.addEventListener("input", narrow);
  one("#unread").addEventListener("change", showMatches);
  one("#reset").addEventListener("click", showAll);
  showMatches();
} else {
  for (const repository of repositories) setOpen(repository, true);
}
reveal(location.hash.slice(1));
