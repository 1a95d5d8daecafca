// Every page works without this. It adds relative times, reloads and the opening of linked steps.
"use strict";

const words = new Intl.RelativeTimeFormat("en");
const units = [["year", 31536000], ["month", 2592000], ["day", 86400], ["hour", 3600], ["minute", 60]];

function showTimes() {
  for (const time of document.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    const age = (Date.now() - date) / 1000;
    const [unit, seconds] = units.find(([, length]) => age >= length) ?? [];
    time.textContent = unit ? words.format(-Math.floor(age / seconds), unit) : "just now";
    time.title = date.toLocaleString();
  }
}

function openTarget() {
  const target = document.getElementById(location.hash.slice(1));
  const step = target?.closest("details");
  if (step && !step.open) {
    step.open = true;
    target.scrollIntoView();
  }
}

showTimes();
setInterval(showTimes, 30000);
openTarget();
addEventListener("hashchange", openTarget);
if ("live" in document.body.dataset) {
  setInterval(() => document.hidden || location.reload(), 10000);
}
