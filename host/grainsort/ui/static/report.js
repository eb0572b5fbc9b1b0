// An item's report inside the page. It holds no script and may run none.

import { h } from "./dom.js";
import { reworded } from "./labels.js";

/** As tall as its content. When the page is printed, the report alone is, under the `stamp`. */
export function reportCard(path, title, stamp) {
  const frame = h("iframe", { title, src: `/api/${path}/report` });
  const paper = h(".paper");
  const root = paper.attachShadow({ mode: "closed" });
  const fit = () => {
    const content = frame.contentDocument?.documentElement;
    if (content) frame.style.height = `${content.offsetHeight + 2}px`;
  };
  frame.onload = () => {
    const report = frame.contentDocument;
    if (!report?.querySelector("h1"))
      return void setTimeout(() => frame.isConnected && (frame.src += ""), 1000);
    for (const text of report.querySelectorAll(".warning, dd")) {
      if (/(^|\s)--[a-z]/.test(text.textContent)) text.textContent = reworded(text.textContent);
    }
    fit();
    frame.contentWindow.addEventListener("resize", fit);
    copyForPrint(report, root);
    paper.classList.add("ready");
  };
  return h("section.card.report", frame, h("p.muted.stamp", stamp), paper);
}

/** A browser cuts a frame wherever the sheet ends, even through a line of text. */
function copyForPrint(report, root) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(
    report.querySelector("style").textContent.replace(/:root|\bbody(?= \{)/g, ":host"),
  );
  root.adoptedStyleSheets = [sheet];
  root.replaceChildren(...[...report.body.childNodes].map(copied));
}

/** The page's policy refuses a style attribute, but not the same style as a property. */
function copied(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return document.importNode(node);
  const element = document.createElementNS(node.namespaceURI, node.localName);
  for (const { name, value } of node.attributes) {
    if (name === "style") element.style.cssText = value;
    else element.setAttribute(name, value);
  }
  if (node.localName !== "style") element.append(...[...node.childNodes].map(copied));
  return element;
}
