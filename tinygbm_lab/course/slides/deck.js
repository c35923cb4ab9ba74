// Shows one slide at a time, and its steps one after another.
const slides = [...document.querySelectorAll("section")];
let current = 0;
let nShown = 1; // of the current slide's steps
let speaker = null; // the window of the notes

const stepsOf = (slide) => [...slide.querySelectorAll(".screen .step")];

function shrinkToFit(slide) {
  const screen = slide.querySelector(".screen");
  for (let fit = 1; fit > 0.4; fit -= 0.04) {
    screen.style.setProperty("--fit", fit);
    if (screen.scrollHeight <= screen.clientHeight && screen.scrollWidth <= screen.clientWidth) break;
  }
}

function show(place, nSteps) {
  slides[current].classList.remove("current");
  current = Math.max(0, Math.min(place, slides.length - 1));
  const slide = slides[current];
  const steps = stepsOf(slide);
  nShown = Math.min(nSteps, steps.length);
  slide.classList.add("current");
  steps.forEach((step, i) => step.classList.toggle("to-come", i >= nShown));
  shrinkToFit(slide);
  history.replaceState(null, "", `#${slide.id}`);
  if (speaker && !speaker.closed) {
    const parts = [...slide.querySelectorAll("h2, footer, aside")].map((part) => part.outerHTML);
    speaker.document.body.innerHTML = `${parts.join("")}<p>Step ${nShown} of ${steps.length}</p>`;
  }
}

function forward() {
  if (nShown < stepsOf(slides[current]).length) show(current, nShown + 1);
  else if (current + 1 < slides.length) show(current + 1, 1);
}

function back() {
  if (nShown > 1) show(current, nShown - 1);
  else show(current - 1, Infinity);
}

function openSpeakersWindow() {
  speaker = window.open("", "notes", "width=700,height=600");
  if (!speaker) return;
  speaker.document.title = "Speaker's notes";
  speaker.document.body.style.font = "20px/1.4 sans-serif";
  speaker.onkeydown = onKey;
  show(current, nShown);
}

const KEYS = {
  ArrowRight: forward,
  PageDown: forward,
  " ": forward,
  ArrowLeft: back,
  PageUp: back,
  ArrowDown: () => show(current + 1, Infinity),
  ArrowUp: () => show(current - 1, Infinity),
  Home: () => show(0, 1),
  n: () => document.body.classList.toggle("with-notes"),
  s: openSpeakersWindow,
};

function onKey(event) {
  const action = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

function goToAddress() {
  show(slides.findIndex((slide) => `#${slide.id}` === location.hash), 1);
}

onkeydown = onKey;
onhashchange = goToAddress;
onclick = (event) => event.target.closest(".screen") && !event.target.closest("a") && forward();
onbeforeprint = () => {
  for (const slide of slides) {
    slide.classList.add("current");
    shrinkToFit(slide);
    slide.classList.toggle("current", slide === slides[current]);
  }
};
goToAddress();
