// Views build what should be on screen, and patch makes it so.
import type { Offer } from "../src/conversation-protocol";

type Child = Node | string | false | undefined;

/** Makes an element of a name such as "div.row.wide". A string among its children is text, never HTML. */
export function h(name: string, attributes: Record<string, string | undefined> = {}, ...children: Child[]): HTMLElement {
  const [tag = "", ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(key, value);
  }
  element.append(...children.filter((child) => child !== false && child !== undefined));
  return element;
}

/** One of VS Code's icons, which a screen reader skips. */
export function icon(name: string): HTMLElement {
  return h(`span.codicon.codicon-${name}`, { "aria-hidden": "true" });
}

export const spinner = () => icon("loading.spin");

/** The attributes of a button that has only an icon. */
export const labelled = (label: string) => ({ title: label, "aria-label": label });

/** The attribute by which a click runs an offer. Patched elements have no listeners of their own. */
export const runs = (offer: Offer) => ({ "data-offer": JSON.stringify(offer) });

export function offerButton(offer: Offer, style = "secondary"): HTMLElement {
  return h(`button.${style}`, runs(offer), offer.title);
}

/** Gives an element the wanted children, touching only what differs, so that the selection, the focus and open folds stay. */
export function patch(element: Node, wanted: Child[]): void {
  let old = element.firstChild;
  for (const child of wanted) {
    if (child === false || child === undefined) continue;
    const fresh = typeof child === "string" ? new Text(child) : child;
    const next = old?.nextSibling ?? null;
    if (!old) element.appendChild(fresh);
    else if (!update(old, fresh)) old.replaceWith(fresh);
    old = next;
  }
  while (old) {
    const next = old.nextSibling;
    old.remove();
    old = next;
  }
}

/** Makes one node like another, unless it is another thing altogether. */
export function update(old: Node, fresh: Node): boolean {
  if (old.isEqualNode(fresh)) return true;
  if (old instanceof Text && fresh instanceof Text) {
    let same = 0;
    while (same < old.length && old.data[same] === fresh.data[same]) same++;
    old.replaceData(same, old.length - same, fresh.data.slice(same));
    return true;
  }
  // A button never changes its meaning under the keyboard.
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement) || old.tagName !== fresh.tagName || old.dataset.offer !== fresh.dataset.offer) return false;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patch(old, [...fresh.childNodes]);
  return true;
}
