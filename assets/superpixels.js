// An image whose superpixels can be hidden. Each outline is a path and a place for its number.
export default function (component) {
  const { parentElement, data } = component;
  const root = parentElement.querySelector(".superpixels");
  const signature = JSON.stringify([data.image, data.backdrop, data.outlines]);
  if (root.signature !== signature) {
    root.signature = signature;
    root.pending = null;
    root.replaceChildren(drawing(data));
  }
  const hidden = root.querySelector("clipPath path");
  knockOut(root, [...root.querySelectorAll("[role=button]")], component, (out) =>
    hidden.setAttribute("d", out.map((i) => data.outlines[i][0]).join("")),
  );
}

function drawing({ image, backdrop, outlines, width, height }) {
  const size = Math.max(width, height) / (outlines.length > 40 ? 34 : 24);
  const within = (value, end) => Math.min(Math.max(value, 0.7 * size), end - 0.7 * size);
  return element(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "The image" },
    element("clipPath", { id: "hidden" }, element("path", { "clip-rule": "evenodd" })),
    element("image", { href: image, width, height }),
    element("image", { href: backdrop, width, height, "clip-path": "url(#hidden)" }),
    ...outlines.map(([d], i) =>
      element("path", { d, role: "button", tabindex: i ? -1 : 0, "aria-label": `Hide #${i + 1}` }),
    ),
    ...outlines.map(([, x, y], i) =>
      element("text", { x: within(x, width), y: within(y, height), "font-size": size }, `${i + 1}`),
    ),
  );
}

function element(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  Object.entries(attributes).forEach(([key, value]) => made.setAttribute(key, value));
  made.append(...children);
  return made;
}
