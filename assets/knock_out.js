// Parts that can be knocked out by mouse or keyboard. The script after this one draws them.
function knockOut(root, parts, { data, setTriggerValue }, onChange = () => {}) {
  const isOut = (element) => element.getAttribute("aria-pressed") === "true";
  const positions = () => parts.flatMap((each, i) => (isOut(each) ? [i] : []));

  // While a click is on its way to the server, an older answer must not undo it.
  if (root.pending === JSON.stringify(data.out)) root.pending = null;
  if (!root.pending) {
    const out = new Set(data.out);
    parts.forEach((element, i) => element.setAttribute("aria-pressed", out.has(i)));
  }
  onChange(positions());

  const toggle = (element) => {
    element.setAttribute("aria-pressed", !isOut(element));
    root.pending = JSON.stringify(positions());
    onChange(positions());
    setTriggerValue("out", { positions: positions() });
  };
  root.onclick = ({ target }) => parts.includes(target) && toggle(target);

  // One tab stop for all the parts; the arrow keys move between them.
  root.onkeydown = (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    const next = step && parts[parts.indexOf(event.target) + step];
    if (next) {
      [event.target.tabIndex, next.tabIndex] = [-1, 0];
      next.focus();
    } else if (event.key === "Enter" || event.key === " ") {
      event.preventDefault();
      toggle(event.target);
    }
  };
}
