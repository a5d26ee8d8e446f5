// What a report shows, and which of its labels are cut off or cover each other.
(() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const clashes = [];
  for (const svg of all('svg')) {
    const frame = svg.getBoundingClientRect();
    const labels = all('text', svg).map(it => [it.textContent.trim(), it.getBoundingClientRect()]);
    labels.forEach(([text, a], index) => {
      if (text && (a.left < frame.left - 1 || a.right > frame.right + 1))
        clashes.push(`${svg.id}: ${text} is cut off`);
      for (const [other, b] of labels.slice(0, index))
        if (a.left < b.right && b.left < a.right && a.top + 3 < b.bottom && b.top + 3 < a.bottom)
          clashes.push(`${svg.id}: ${text} covers ${other}`);
    });
  }
  const isDrawn = svg => svg.getBoundingClientRect().height > 50 && all('text', svg).length > 3;
  return {
    charts: all('svg').filter(isDrawn).map(svg => svg.id),
    clashes,
    text: document.body.textContent,
    active_elements: all('script, img, iframe, a').length,
    has_run_script: 'ran' in window,
    is_styled: getComputedStyle(document.body).maxWidth != 'none',
  };
})()
