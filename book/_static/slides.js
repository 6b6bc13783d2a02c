// Lays out a deck that tools/slides.py wrote, and starts reveal.js. Slides are measured here, once
// the formulas and fonts are in, so they fit on any machine. slides.css sets the sizes.

const SIZE = { width: 1280, height: 720 };
// Type grows on a sparse slide. It shrinks a little to keep a slide whole, and further only if
// that cannot be split.
const LARGE = [1.18, 1.09];
const USUAL = [1, 0.94, 0.88];
const SMALL = [0.82, 0.75];

const tooWide = (slide) =>
  [...slide.querySelectorAll(".body, .body > *, .exhibit > *, pre")].some(
    (box) => box.scrollWidth > box.clientWidth + 1,
  );

function fits(slide) {
  const body = slide.querySelector(".body");
  const bottom = (box) => box.getBoundingClientRect().bottom;
  const inFlow = [...body.children].filter((box) => getComputedStyle(box).position !== "absolute");
  return !tooWide(slide) && inFlow.every((box) => bottom(box) <= bottom(body) + 1);
}

function shrinkUntil(test, slide, scales) {
  return scales.some((scale) => (slide.style.setProperty("--scale", scale), test(slide)));
}

// A picture goes under the title or beside it, whichever leaves it larger.
function placePicture(slide, image) {
  const aspect = image.naturalWidth / image.naturalHeight;
  slide.style.setProperty("--aspect", aspect);
  const [under, beside] = [false, true].map((isBeside) => {
    slide.classList.toggle("beside", isBeside);
    return shrinkUntil(fits, slide, USUAL) ? Math.min(image.width, image.height * aspect) : 0;
  });
  slide.classList.toggle("beside", beside > under);
}

// A flow is a list or a derivation. A slide may be cut before any of its items.
const pieces = (slide) => [...slide.querySelectorAll(".body > :not(.flow), .flow > :not(.recap)")];

function split(slide) {
  const all = pieces(slide);
  const lastCut = all.findLastIndex((piece) => piece.parentElement.matches(".flow"));
  if (lastCut < 1) return null;
  shrinkUntil((each) => !tooWide(each), slide, [...USUAL, ...SMALL]);
  const floor = slide.querySelector(".body").getBoundingClientRect().bottom;
  const room = all.findIndex((piece) => piece.getBoundingClientRect().bottom > floor);
  if (room < 1) return null;
  // Share the items evenly, so that the last slide does not get just one.
  let cut = Math.min(Math.ceil(all.length / Math.ceil(all.length / room)), lastCut);
  if (cut > 1 && all[cut - 1].matches(".step:first-child")) cut--; // A first line needs a step.

  const next = slide.cloneNode(true);
  next.classList.add("continued");
  next.querySelectorAll(".recap").forEach((recap) => recap.remove());
  const copies = pieces(next);
  const [last, first] = [copies[cut - 1], copies[cut]];
  all.slice(cut).forEach((piece) => piece.remove());
  copies.slice(0, cut).forEach((piece) => piece.remove());
  // A derivation goes on from its last line, which is repeated.
  if (first.matches(".step") && first.querySelector(".rule")) {
    last.className = "step recap";
    first.before(last);
  } else {
    first.classList.remove("fragment");
  }
  first.closest(".flow")?.classList.remove("fragment");
  slide.after(next);
  for (const part of [slide, next]) part.querySelectorAll(".flow:empty").forEach((flow) => flow.remove());
  return next;
}

function layOut(slide) {
  const images = slide.querySelectorAll(".picture img");
  if (images.length === 1) placePicture(slide, images[0]);
  const mayGrow = !slide.matches(".continued") && !slide.querySelector(".picture, .sliders");
  if (shrinkUntil(fits, slide, mayGrow ? [...LARGE, ...USUAL] : USUAL)) return;
  const next = split(slide);
  shrinkUntil(fits, slide, [...USUAL, ...SMALL]);
  if (next) layOut(next);
}

// The book stacks the panels of twinlib.plotting.explore for a phone. Here they stand side by side.
function forAProjector({ data, layout: { sliders, ...layout } }, box) {
  const places = {
    xaxis: [0, 0.54], yaxis: [0, 1],
    xaxis2: [0.63, 1], yaxis2: [0, 0.88],
    xaxis3: [0.63, 1], yaxis3: [0.9, 1],
  };
  for (const [axis, domain] of Object.entries(places)) {
    if (!layout[axis]) continue;
    layout[axis].domain = domain;
    if (layout[axis].title) layout[axis].title.font = { size: 22 };
  }
  for (const { marker, line } of data) {
    if (marker?.size) marker.size *= 1.4;
    if (line?.width) line.width *= 1.4;
  }
  const font = { ...layout.font, size: 20, family: getComputedStyle(box).fontFamily };
  const margin = { l: 72, r: 16, t: 36, b: 60, autoexpand: false };
  return { data, layout: { ...layout, font, margin, width: box.clientWidth, height: box.clientHeight } };
}

// A native slider, unlike Plotly's, has a keyboard and follows the mouse on a scaled slide.
function addSlider(box, plot, { steps, active, currentvalue }) {
  const label = document.createElement("label");
  const [text, input] = ["span", "input"].map((tag) => label.appendChild(document.createElement(tag)));
  Object.assign(input, { type: "range", max: steps.length - 1, value: active });
  // Plotly's labels are HTML, in which explore has escaped the user's text.
  const describe = () => (text.innerHTML = currentvalue.prefix + steps[input.value].label);
  describe();
  input.addEventListener("input", () => (describe(), Plotly.restyle(plot, ...steps[input.value].args)));
  // The arrows move the slider. A presenter's remote sends the page keys, which still turn the slide.
  input.addEventListener("keydown", ({ key }) => /^(Page|Esc| )/.test(key) && input.blur());
  box.append(label);
}

async function start() {
  await MathJax.startup.defaultPageReady();
  const deck = document.querySelector(".reveal");
  const figures = [...deck.querySelectorAll(".sliders")].map((box) => {
    const [figure, plot] = [JSON.parse(box.querySelector("script").text), box.querySelector(".plot")];
    figure.layout.sliders?.forEach((slider) => addSlider(box, plot, slider));
    return [figure, plot];
  });
  await Promise.all([...document.images].map((image) => image.decode()));
  deck.getBoundingClientRect(); // Fonts start to load only when a layout needs them.
  await document.fonts.ready;
  deck.querySelectorAll(".slides > section").forEach(layOut);
  for (const [figure, plot] of figures) {
    await Plotly.newPlot(plot, { ...forAProjector(figure, plot), config: { staticPlot: true, typesetMath: false } });
  }
  deck.classList.remove("measuring");
  await Reveal.initialize({
    ...SIZE,
    margin: 0,
    maxScale: 8,
    center: false,
    controls: false,
    hash: true,
    slideNumber: "c/t",
    transition: "none",
    scrollActivationWidth: null,
    pdfSeparateFragments: false,
    plugins: [RevealNotes],
  });
}

window.MathJax = {
  options: { enableMenu: false },
  chtml: { matchFontHeight: false },
  startup: { pageReady: start },
};
