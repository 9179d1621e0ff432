for (const table of document.querySelectorAll("table[data-sortable]")) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    heading.addEventListener("click", () => {
      const first = "highestFirst" in heading.dataset ? -1 : 1;
      const sign = { ascending: -1, descending: 1 }[heading.getAttribute("aria-sort")] ?? first;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const compare = (a, b) => {
        if (!heading.classList.contains("number")) {
          return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
        }
        // A missing number goes last, whichever way the rest are sorted.
        const missing = !a.dataset.value - !b.dataset.value;
        return missing || sign * (a.dataset.value - b.dataset.value);
      };
      const body = table.tBodies[0];
      body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column])));
    });
  });
}
