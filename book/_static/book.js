// What the theme lacks. tests/book/ has a browser test for each part.

// Every box that scrolls when its content is too wide. book.css gives `.overflows` its cue.
const SCROLLERS = `span.math, div.math mjx-container, .highlight pre,
  .pst-scrollable-table-container, .cell_output .text_html`;

function markWideContent() {
  // A box changes size when it is unfolded, when its fonts arrive and when the screen turns.
  const observer = new ResizeObserver((changes) => {
    const boxes = changes.map(({ target }) => [target, target.scrollWidth > target.clientWidth + 1]);
    // The cue changes the box's size too, which must wait until this round of changes is over.
    requestAnimationFrame(() => boxes.forEach(([box, wide]) => box.classList.toggle("overflows", wide)));
  });
  document.querySelectorAll(SCROLLERS).forEach((box) => observer.observe(box));
}

function closeDrawersAfterATap() {
  for (const drawer of document.querySelectorAll("dialog[id$=sidebar-modal]")) {
    drawer.addEventListener("click", ({ target }) => target.closest("a[href]") && drawer.close());
  }
}

// The theme loads the search script on every page, so Sphinx takes each for the search page.
function highlightSearchTerms() {
  if (DOCUMENTATION_OPTIONS.pagename !== "search") SphinxHighlight.highlightSearchWords();
}

function printInTheLightTheme() {
  const settings = document.documentElement.dataset;
  let screenTheme;
  const setPrinting = (printing) => {
    screenTheme ??= settings.theme;
    settings.theme = printing ? "light" : screenTheme;
    if (!printing) screenTheme = undefined;
  };
  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
  matchMedia("print").addEventListener("change", ({ matches }) => setPrinting(matches));
}

// A page opened from disk can neither fetch a file nor download one by a link, but it can load a
// script. tools/page_buttons.py writes one for each notebook, which calls saveNotebook.
function downloadNotebook(scriptUrl) {
  document.head.append(Object.assign(document.createElement("script"), { src: scriptUrl }));
}

function saveNotebook(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/x-ipynb+json" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

addEventListener("DOMContentLoaded", async () => {
  closeDrawersAfterATap();
  highlightSearchTerms();
  printInTheLightTheme();
  await window.MathJax?.startup?.promise;
  markWideContent();
});
