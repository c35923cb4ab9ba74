// The figures with sliders. Every frame was drawn by tinygbm_lab.moving, and this only swaps them.
"use strict";

function setUpMovingFigure(figure) {
  const { labels, shapes, frames } = JSON.parse(figure.querySelector("script").textContent);
  const sliders = [...figure.querySelectorAll("input")];
  const panels = figure.querySelectorAll("svg");

  function draw() {
    let number = 0; // from one frame to the next, the last slider changes first
    sliders.forEach((slider, i) => {
      number = number * labels[i].length + slider.valueAsNumber;
      const label = labels[i][slider.valueAsNumber];
      slider.nextElementSibling.textContent = label;
      slider.setAttribute("aria-valuetext", label);
    });
    const frame = frames[number];
    panels.forEach((panel, i) => {
      panel.innerHTML = frame.panels[i].map((place) => shapes[place]).join("");
    });
    figure.querySelector("figcaption").textContent = frame.caption;
  }

  figure.addEventListener("input", draw);
  // The theme turns the page on the arrow keys, but here they belong to the slider.
  figure.addEventListener("keydown", (event) => {
    if (event.key.startsWith("Arrow")) event.stopPropagation();
  });
  draw();
}

document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("figure.moving").forEach(setUpMovingFigure);
});
