// Adds Copy, Apply and file links to a rendered block of a reply.
import type { Item, Offer } from "../../src/conversation-protocol";
import { h, icon, labelled, runs } from "../dom";

export function decorate(block: HTMLElement, { blocks = [], links = [] }: Item): void {
  linkFiles(block, links);
  for (const code of block.querySelectorAll<HTMLElement>("pre > code")) {
    const apply = blocks.find(({ line }) => String(line) === code.dataset.line)?.apply;
    const bar = h("div.bar", {},
      h("span.language", {}, /language-(\S+)/.exec(code.className)?.[1]),
      h("button.quiet", { "data-do": "copyCode", ...labelled("Copy the code") }, icon("copy")),
      apply && h("button.quiet.apply", { ...runs(apply), title: apply.title }, icon("git-pull-request-go-to-changes"), h("span", {}, apply.title)));
    const [figure, pre] = [h("div.code", { role: "group", "aria-label": "Code" }, bar), code.parentElement];
    pre?.replaceWith(figure);
    if (pre) figure.append(pre);
  }
}

const fileLink = (offer: Offer, ...label: (Node | string)[]) => h("a.file", { ...runs(offer), role: "link", tabindex: "0", title: `Open ${offer.title}` }, ...label);

/** Turns each place that the server has found into a link. */
export function linkFiles(block: HTMLElement, links: Offer[]): void {
  if (links.length === 0) return;
  const byTitle = new Map(links.map((link) => [link.title, link]));
  for (const anchor of block.querySelectorAll<HTMLElement>("a[data-address]")) {
    const link = byTitle.get(anchor.dataset.address ?? "") ?? byTitle.get(anchor.textContent);
    if (link) anchor.replaceWith(fileLink(link, ...anchor.childNodes));
  }
  const titles = [...byTitle.keys()].sort((a, b) => b.length - a.length).map((title) => title.replace(/[^\w\s]/g, "\\$&"));
  const pattern = new RegExp(`(?<![\\w/.-])(${titles.join("|")})(?![\\w/])`);
  const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
  const texts: Text[] = [];
  while (walker.nextNode()) texts.push(walker.currentNode as Text);
  for (const text of texts) {
    const parts = text.parentElement?.closest("a, pre") ? [] : text.data.split(pattern);
    if (parts.length < 2) continue;
    text.replaceWith(...parts.map((part, i) => {
      const link = i % 2 === 1 && byTitle.get(part);
      return link ? fileLink(link, part) : part;
    }));
  }
}
