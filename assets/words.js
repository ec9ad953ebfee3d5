// A text whose words can be knocked out. `data.pieces` alternates gaps and words.
export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".words");
  const signature = JSON.stringify(data.pieces);
  if (root.signature !== signature) {
    root.signature = signature;
    root.pending = null;
    root.replaceChildren(...data.pieces.map((piece, i) => (i % 2 ? word(piece, i === 1) : piece)));
    root.classList.toggle("long", data.pieces.length > 120);
  }
  const words = [...root.children];

  // While a click is on its way to the server, an older answer must not undo it.
  if (root.pending === JSON.stringify(data.out)) root.pending = null;
  if (!root.pending) {
    const out = new Set(data.out);
    words.forEach((element, i) => element.setAttribute("aria-pressed", out.has(i)));
  }

  const toggle = (element) => {
    element.setAttribute("aria-pressed", !isOut(element));
    const out = words.flatMap((each, i) => (isOut(each) ? [i] : []));
    root.pending = JSON.stringify(out);
    setTriggerValue("out", { positions: out });
  };
  root.onclick = ({ target }) => words.includes(target) && toggle(target);

  // One tab stop for the whole text; the arrow keys move between words.
  root.onkeydown = (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    const next = step && words[words.indexOf(event.target) + step];
    if (next) {
      [event.target.tabIndex, next.tabIndex] = [-1, 0];
      next.focus();
    } else if (event.key === "Enter" || event.key === " ") {
      event.preventDefault();
      toggle(event.target);
    }
  };
}

const isOut = (element) => element.getAttribute("aria-pressed") === "true";

function word(text, isFirst) {
  const element = document.createElement("span");
  element.textContent = text;
  element.setAttribute("role", "button");
  element.tabIndex = isFirst ? 0 : -1;
  return element;
}
