// Makes up the pages of the PDF: floats the figures, and fills in the page numbers.
//
// A script cannot see printed pages. But Chromium breaks text into columns by the same rules, so
// pdf.css lays each chapter out on the screen in columns of a page's size, and those are measured.

const SMALL_GAP = 0.1; // the part of a page that may stay empty above a figure
const LARGEST_GAP = 0.25;
const SHORTEST_LAST_PAGE = 0.15;
const TALLEST_WHOLE_TABLE = 0.22;
// Like TeX's looseness: a chapter takes the first line spacing that leaves no bad page.
const LEADINGS = [1.32, 1.3, 1.34, 1.28, 1.36, 1.26, 1.38];

// The page of a chapter on which a box lies, from 0, and the part of that page that it reaches.
function place(box, chapter) {
  const sheet = chapter.getBoundingClientRect();
  const page = Math.floor((box.left - sheet.left + 1) / sheet.width);
  return { page, depth: (box.bottom - sheet.top) / sheet.height };
}

const pieces = (block) => [...block.getClientRects()].filter((box) => box.height > 0);
const isDrawn = (block) => pieces(block).length > 0;

// Paper has no sliders, so a figure says where they stand.
async function removeSliders(plot) {
  const { sliders = [], height, margin } = plot.layout;
  if (!sliders.length) return;
  const values = sliders.map(({ currentvalue, steps, active }) => currentvalue.prefix + steps[active].label);
  const size = { width: plot.clientWidth, height: height - margin.b + 44, "margin.b": 44 };
  await Plotly.relayout(plot, { sliders: null, ...size, "font.family": "BookLabels" });
  plot.parentElement.style.height = `${size.height}px`;
  plot.parentElement.insertAdjacentHTML("afterend", `<p>Drawn at ${values.join(" and ")}.</p>`);
}

// Paper cannot scroll, so what is too wide is set smaller. A short table is kept whole.
function fitBlocks(chapter) {
  const blocks = [...chapter.querySelectorAll("div.math, .derivation, table")];
  const sizes = blocks.map((block) => ({
    excess: block.scrollWidth / block.parentElement.clientWidth,
    height: pieces(block).reduce((sum, box) => sum + box.height, 0) / chapter.clientHeight,
  }));
  return () => blocks.forEach((block, k) => {
    if (sizes[k].excess > 1.002) block.style.zoom = 0.99 / sizes[k].excess;
    if (sizes[k].height < TALLEST_WHOLE_TABLE) block.style.breakInside = "avoid";
  });
}

// A figure may not part a title from its text, or a sentence from its formula.
function mayFollow(block) {
  const next = block.nextElementSibling;
  const runsOn = next?.matches("div.math, .derivation, .output") || (next?.matches("p") && /^[a-z]/.test(next.textContent));
  return isDrawn(block) && getComputedStyle(block).breakAfter !== "avoid" && !runsOn;
}

// Each figure goes at its home if it fits there, and else after the text that fills that page.
function floatFigures(chapter, figures) {
  figures.forEach(({ figure }) => figure.remove());
  let previous = null;
  for (const { figure, home, height } of figures) {
    const isLate = previous && home.compareDocumentPosition(previous) & Node.DOCUMENT_POSITION_FOLLOWING;
    const suits = (block) => {
      if (block !== home && !mayFollow(block)) return false;
      const room = 1 - place(pieces(block).at(-1), chapter).depth;
      return room > height || room < SMALL_GAP;
    };
    let block = isLate ? previous : home;
    while (block.nextElementSibling && !suits(block)) block = block.nextElementSibling;
    block.after(figure);
    previous = figure;
  }
}

// How far down each page the text goes.
function depths(chapter) {
  const found = [];
  for (const box of [...chapter.children].flatMap(pieces)) {
    const { page, depth } = place(box, chapter);
    found[page] = Math.max(found[page] ?? 0, depth);
  }
  return found;
}

function badness(chapter) {
  const full = depths(chapter);
  const last = full.pop();
  const gaps = full.reduce((sum, depth) => sum + Math.max(1 - depth - LARGEST_GAP, 0), 0);
  return gaps + (full.length ? Math.max(SHORTEST_LAST_PAGE - last, 0) : 0);
}

function findFigures(chapter) {
  const figures = [];
  for (const figure of chapter.querySelectorAll(":scope > figure")) {
    let home = figure.previousElementSibling;
    while (home.matches("figure") || !isDrawn(home)) home = home.previousElementSibling;
    const height = figure.offsetHeight + 2 * parseFloat(getComputedStyle(figure).marginTop);
    figures.push({ figure, home, height: height / chapter.clientHeight });
  }
  return figures;
}

function setChapter(chapter, figures) {
  const tryLeading = (leading) => {
    chapter.style.lineHeight = leading;
    floatFigures(chapter, figures);
    return badness(chapter);
  };
  const scores = [];
  if (LEADINGS.some((leading) => (scores.push(tryLeading(leading)), scores.at(-1) === 0))) return;
  tryLeading(LEADINGS[scores.indexOf(Math.min(...scores))]);
}

// Returns the references whose number has changed its width, which may move a line.
function fillPageNumbers(chapters) {
  const firstPages = new Map();
  let next = 2; // after the cover
  for (const chapter of chapters) {
    firstPages.set(chapter, next);
    next += depths(chapter).length;
  }
  const references = [...document.querySelectorAll("[data-page-of]")];
  const numbers = references.map(({ dataset }) => {
    const heading = document.getElementById(dataset.pageOf);
    const chapter = heading.closest(".chapter");
    return String(firstPages.get(chapter) + place(pieces(heading)[0], chapter).page);
  });
  const changed = references.filter((reference, k) => reference.textContent.length !== numbers[k].length);
  references.forEach((reference, k) => (reference.textContent = numbers[k]));
  return changed;
}

async function makeUpPages() {
  await Promise.all([...document.fonts].filter(({ family }) => family.startsWith("Book")).map((font) => font.load()));
  await Promise.all([...document.querySelectorAll(".plotly-graph-div")].map(removeSliders));
  const chapters = [...document.querySelectorAll(".chapter")];
  // All the measuring comes before any change, so that the book is laid out only once.
  chapters.map(fitBlocks).forEach((apply) => apply());
  const figures = new Map(chapters.map((chapter) => [chapter, findFigures(chapter)]));
  fillPageNumbers(chapters);
  let unset = chapters;
  for (let round = 0; unset.length; round++) {
    if (round === 8) throw new Error("The page numbers do not settle.");
    unset.forEach((chapter) => setChapter(chapter, figures.get(chapter)));
    unset = [...new Set(fillPageNumbers(chapters).map((reference) => reference.closest(".chapter")))];
  }
}
