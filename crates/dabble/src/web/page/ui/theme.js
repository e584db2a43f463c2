// Light or dark: the system's choice, until the user makes the other one.

import { byId } from "./dom.js";

const system = matchMedia("(prefers-color-scheme: dark)");

apply();
system.onchange = apply;
byId("theme").onclick = () => {
  const wantsDark = document.documentElement.dataset.theme !== "dark";
  if (wantsDark === system.matches) localStorage.removeItem("theme");
  else localStorage.setItem("theme", wantsDark ? "dark" : "light");
  apply();
};

function apply() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? (system.matches ? "dark" : "light");
}
