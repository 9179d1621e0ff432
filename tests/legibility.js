() => {
  const faults = [];
  const report = (kind, element) => faults.push(`${kind}: ${element.textContent.slice(0, 40)}`);
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of ["white", ...colours]) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => (v / 255) ** 2.2);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const backgrounds = (element) =>
    element ? [...backgrounds(element.parentElement), getComputedStyle(element).backgroundColor] : [];

  document.querySelectorAll(".dk details").forEach((details) => (details.open = true));
  const sections = document.querySelectorAll(".dk");
  if (!sections.length) faults.push("no sections");
  for (const section of sections) {
    const edge = section.getBoundingClientRect();
    for (const box of section.querySelectorAll("td, th, dd, img, pre")) {
      const { left, right, width } = box.getBoundingClientRect();
      if (width && (left < edge.left - 1 || right > edge.right + 1)) report("outside", box);
      if (box.scrollWidth > box.clientWidth + 1) report("overflowing", box);
      if (box.tagName === "TD" && box.textContent && !width) report("hidden", box);
    }
    for (const table of section.querySelectorAll("table")) {
      if (table.offsetWidth > table.parentElement.clientWidth + 1) report("too wide", table);
    }
    for (const gallery of section.querySelectorAll(".gallery:not(:has(.line))")) {
      const [a, b] = [...gallery.querySelectorAll(".tile")].map((t) => t.getBoundingClientRect());
      if (b && a.top !== b.top) report("one column", gallery);
    }
    const texts = document.createTreeWalker(section, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const node = texts.currentNode, parent = node.parentElement;
      if (!node.data.trim()) continue;
      const behind = backgrounds(parent);
      const ratio = luminance([...behind, getComputedStyle(parent).color]) / luminance(behind);
      if (Math.max(ratio, 1 / ratio) < 4.5) report("faint", parent);
      for (const number of node.data.matchAll(/(?<!\S)[#<>]?[\d.,]{2,10}%?(?!\S)/g)) {
        const range = new Range();
        range.setStart(node, number.index);
        range.setEnd(node, number.index + number[0].length);
        const tops = new Set([...range.getClientRects()].map((piece) => piece.top));
        if (tops.size > 1) report("broken number", parent);
      }
    }
  }
  return [...new Set(faults)].slice(0, 10);
}
