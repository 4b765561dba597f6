// Views are functions that describe elements with h. patch brings the real ones
// into line and keeps them, so that focus, selection and scrolling outlast an update.
// Text only ever becomes a text node.

const SVG = "http://www.w3.org/2000/svg";

// h("a.row.chosen", {href}, …children). Falsy children other than 0 are left out. Besides
// attributes, props may hold: key, which tells siblings apart; style, an object; on… handlers;
// and fill, a function that looks after the element's children itself.
export function h(name, ...children) {
  const isProps = children[0]?.constructor === Object && !children[0].tag;
  const props = isProps ? children.shift() : {};
  const [tag, ...classes] = name.split(".");
  props.class = [...classes, props.class].filter(Boolean).join(" ") || undefined;
  return { tag, props, id: `${name} ${props.key ?? ""}`, children: present(children) };
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);
const described = new WeakMap();

export function patch(parent, ...children) {
  const spare = new Map();
  for (const node of parent.childNodes) {
    const id = described.get(node)?.id ?? node.nodeName;
    if (spare.has(id)) spare.get(id).push(node);
    else spare.set(id, [node]);
  }
  const nodes = present(children).map((child) => {
    if (!child.tag) {
      const node = spare.get("#text")?.shift() ?? new Text();
      if (node.data !== String(child)) node.data = child;
      return node;
    }
    const inSVG = child.tag === "svg" || parent.namespaceURI === SVG;
    const node = spare.get(child.id)?.shift() ?? (inSVG ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag));
    update(node, child);
    return node;
  });
  for (const list of spare.values()) list.forEach((node) => node.remove());
  // A node that is moved loses focus, so the others are arranged round the one that has it.
  let next = null;
  for (const node of nodes.reverse()) {
    const inPlace = node.parentNode === parent && (node.nextSibling === next || node.contains(document.activeElement));
    if (!inPlace) parent.insertBefore(node, next);
    next = node;
  }
}

function update(node, description) {
  const { props } = description;
  const old = described.get(node)?.props ?? {};
  described.set(node, description);
  for (const name of Object.keys({ ...old, ...props })) {
    const value = props[name];
    if (value === old[name] || ["key", "fill", "value", "checked"].includes(name)) continue;
    if (name.startsWith("on")) node[name] = value;
    else if (name === "style") Object.keys({ ...old.style, ...value }).forEach((rule) => node.style.setProperty(rule, value?.[rule] ?? ""));
    else if (value === undefined || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  if (props.fill) props.fill(node);
  else patch(node, description.children);
  for (const name of ["value", "checked"]) {
    const beingChosen = node === document.activeElement && props[name] === old[name];
    if (name in props && node[name] !== props[name] && !beingChosen) node[name] = props[name];
  }
}
