// What is wrong with the slide on show, in the pixels of a slide 1280 wide. It shares nothing with
// slides.js: it looks at where each piece of text, each formula and each picture is drawn.
() => {
  const [SMALLEST_TEXT, SMALLEST_DETAIL, SMALLEST_PICTURE, LOWEST_PLOT] = [24, 18, 0.75, 340];
  const slide = Reveal.getCurrentSlide();
  const [frame, footer] = [slide.firstElementChild, slide.querySelector("footer")];
  const edge = frame.getBoundingClientRect();
  const scale = edge.width / 1280;
  const floor = footer?.getBoundingClientRect().top ?? edge.bottom;
  const faults = new Set();
  const outside = (box) =>
    box.width > 0 && (box.left < edge.left || box.right > edge.right - 16 * scale || box.top < edge.top || box.bottom > floor);

  const drawn = [...frame.querySelectorAll("h2, .body :is(p, li, th, td, pre, label, mjx-math, img, .plot)")];
  const pictures = [...frame.querySelectorAll("img, .plot")];
  for (const element of drawn.filter((each) => each.checkVisibility())) {
    const name = `${element.localName} "${element.closest(":not(mjx-math)").textContent.trim().slice(0, 40)}"`;
    const range = document.createRange();
    range.selectNodeContents(element);
    const isText = !element.matches("mjx-math, img, .plot");
    const box = (isText && !element.querySelector(".math") ? range : element).getBoundingClientRect();
    if (outside(box)) faults.add(`overflows: ${name}`);
    if (pictures.includes(element)) continue;
    for (const other of pictures.map((picture) => picture.getBoundingClientRect())) {
      const across = Math.min(box.right, other.right) - Math.max(box.left, other.left);
      const down = Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top);
      if (Math.min(across, down) > 4 * scale) faults.add(`lies over a picture: ${name}`);
    }
    const size = parseFloat(getComputedStyle(element).fontSize);
    const least = element.closest("table, pre") ? SMALLEST_DETAIL : SMALLEST_TEXT;
    if (size < least - 0.1) faults.add(`has type of ${size} px: ${name}`);
  }
  for (const image of frame.querySelectorAll("img")) {
    const width = Math.min(image.width, (image.height * image.naturalWidth) / image.naturalHeight);
    const share = width / (image.dataset.width ?? image.naturalWidth);
    if (share < SMALLEST_PICTURE) faults.add(`its picture has ${Math.round(100 * share)}% of its size in the book`);
  }
  for (const plot of frame.querySelectorAll(".plot")) {
    if (plot.clientHeight < LOWEST_PLOT) faults.add(`its plot is only ${plot.clientHeight} px high`);
  }
  return [...faults].slice(0, 3);
}
