// Looks words up in SECTIONS, which docs/search.py writes.
"use strict";

const MOST_RESULTS = 30;
const EXCERPT_LENGTH = 280;
const FILLERS = new Set("a an and are do doe how i in is my of on one the to what".split(" "));

// Words without their endings, so that "serve" finds "serving".
function stems(text) {
  const words = text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
  return words.map((word) => word.replace(/(?<=...)(ing|ed|es|e|s)$/, "").replace(/^equation$/, "eq"));
}

// With a space at each end, a search for " word " matches only whole words.
const spaced = (text) => ` ${stems(text).join(" ")} `;
const count = (text, part) => text.split(part).length - 1;

for (const section of SECTIONS) {
  section.headingStems = spaced(section.heading);
  section.passageStems = section.passages.map(spaced);
  section.allStems = [spaced(section.page), section.headingStems, ...section.passageStems].join("");
}

const defines = (section, phrase) => section.defines.some((term) => spaced(term) === phrase);

function score(section, phrase, words) {
  if (!words.every((word) => section.allStems.includes(word))) return 0;
  const inHeading = words.filter((word) => section.headingStems.includes(word)).length / words.length;
  let points = 1 + 6 * inHeading + Math.min(count(section.allStems, phrase), 4);
  if (section.headingStems.includes(phrase)) points += 3;
  if (defines(section, phrase)) points += 12;
  // These mention everything, and teach nothing.
  const isList = /^(Exercises|Summary|Further reading|Glossary)$/.test(section.heading);
  const isReference = /^(docs\/api|CHANGELOG)/.test(section.url);
  return isList || isReference ? points / 3 : points;
}

// The passage that suits the words best, from a little before the first of them.
function excerpt(section, phrase, words) {
  const fits = section.passageStems.map(
    (text) => 2 * text.includes(phrase) + words.filter((word) => text.includes(word)).length,
  );
  const pieces = (section.passages[fits.indexOf(Math.max(...fits))] ?? "").split(/([\p{L}\p{N}_]+)/u);
  const isSought = pieces.map((piece) => words.includes(spaced(piece)));
  const start = Math.max(isSought.indexOf(true) - 30, 0);

  const paragraph = document.createElement("p");
  if (start > 0) paragraph.append("… ");
  for (let i = start; i < pieces.length; i++) {
    if (paragraph.textContent.length > EXCERPT_LENGTH) {
      paragraph.append(" …");
      break;
    }
    const piece = isSought[i] ? document.createElement("mark") : new Text();
    piece.textContent = pieces[i];
    paragraph.append(piece);
  }
  return paragraph;
}

function search(query) {
  const phrase = spaced(query);
  const telling = stems(query).filter((word) => !FILLERS.has(word));
  const words = (telling.length ? telling : stems(query)).map((word) => ` ${word} `);
  const firstTaught = SECTIONS.find((section) => section.url.startsWith("tutorials/") && defines(section, phrase));
  const found = SECTIONS
    .map((section) => ({ section, points: score(section, phrase, words) + (section === firstTaught ? 10 : 0) }))
    .filter(({ points }) => points > 0)
    .sort((a, b) => b.points - a.points);

  const items = found.slice(0, MOST_RESULTS).map(({ section }) => {
    const link = document.createElement("a");
    link.href = section.url;
    link.textContent = [...new Set([section.page, section.heading])].join(" › ");
    const item = document.createElement("li");
    item.append(link, excerpt(section, phrase, words));
    return item;
  });
  document.getElementById("results").replaceChildren(...items);
  const summary = found.length ? `Sections with these words: ${found.length}.` : "No section has all these words.";
  document.getElementById("found").textContent = words.length ? summary : "";
}

const box = document.getElementById("query");
box.value = new URLSearchParams(location.search).get("q") ?? "";
box.addEventListener("input", () => search(box.value));
search(box.value);
