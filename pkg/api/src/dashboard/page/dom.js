// Changing the page in place. Names only ever go in as text, and only what differs is touched, so
// that focus, selections and scrolling outlast a refresh.

export const byId = (id) => document.getElementById(id);

export function make(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function makeSvg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function setAttribute(element, name, value) {
  if (element.getAttribute(name) !== String(value)) element.setAttribute(name, value);
}

/** Shows `text` in `element`, or hides the element if there is none. */
export function say(element, text) {
  setText(element, text || "");
  element.hidden = !text;
}

/** Gives `parent` one child for each item, and has `update` bring it up to date. */
export function setChildren(parent, items, create, update) {
  while (parent.children.length > items.length) parent.lastElementChild.remove();
  items.forEach((item, index) => update(parent.children[index] ?? parent.appendChild(create(item)), item));
}

/** Fills a `dl` from rows of a term and its values. */
export function setTerms(list, rows) {
  const create = (row) => make("div", {}, ...row.map((_, index) => make(index ? "dd" : "dt")));
  setChildren(list, rows, create, setTexts);
}

export function setTexts(parent, texts) {
  texts.forEach((text, index) => setText(parent.children[index], text));
}

/** The value of the checked radio button in `group`. */
export const chosen = (group) => group.querySelector(":checked").value;
