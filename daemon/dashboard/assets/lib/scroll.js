// Tells a reader's scrolling from what the browser does when a pane changes its size.

/** @param {HTMLElement} pane */
export function watchScroll(pane) {
  const measure = () => `${pane.clientWidth} ${pane.clientHeight}`;
  let [top, size] = [0, ""];
  const resized = () => measure() !== size;
  return {
    resized,
    /** How far down the reader has gone since the pane was settled. */
    moved: () => (resized() ? 0 : pane.scrollTop - top),
    nearEnd: () => pane.scrollHeight - pane.scrollTop - pane.clientHeight < 24,
    /** @param {boolean} atEnd */
    settle(atEnd) {
      if (atEnd) pane.scrollTop = pane.scrollHeight;
      [top, size] = [pane.scrollTop, measure()];
    },
  };
}
