// A text whose words can be knocked out. `data.pieces` alternates gaps and words.
export default function (component) {
  const { parentElement, data } = component;
  const root = parentElement.querySelector(".words");
  const signature = JSON.stringify(data.pieces);
  if (root.signature !== signature) {
    root.signature = signature;
    root.pending = null;
    root.replaceChildren(...data.pieces.map((piece, i) => (i % 2 ? word(piece, i === 1) : piece)));
    root.classList.toggle("long", data.pieces.join("").length > 340);
  }
  root.classList.toggle("zoomed", Boolean(data.isZoomed));
  knockOut(root, [...root.children], component);
}

function word(text, isFirst) {
  const element = document.createElement("span");
  element.textContent = text;
  element.setAttribute("role", "button");
  element.tabIndex = isFirst ? 0 : -1;
  return element;
}
