// The report's ticks, and the board's search and dragging.

import { all, on, one, toast } from "./dom.js";
import { call, complain, extensions } from "./forms.js";
import { go, onUpdate } from "./live.js";

const ticks = () => all("input[data-commit]", HTMLInputElement);

extensions.push({
	selector: "#approve-ticked",
	prepare(body) {
		const ticked = ticks().filter((tick) => tick.checked);
		if (ticked.length === 0) toast("Tick the issues to approve first.", "warn");
		body.issues = ticked.map((tick) => ({ identifier: tick.dataset.issue, commit: tick.dataset.commit }));
		return ticked.length > 0;
	},
});

on("click", "#tick-all", () => {
	const checked = !ticks().every((tick) => tick.checked);
	for (const tick of ticks()) tick.checked = checked;
});

const filters = () => /** @type {(HTMLInputElement | HTMLSelectElement)[]} */ (all("#filter [name]", HTMLElement));

on("input", "#filter", () => {
	const address = new URL(location.href);
	address.searchParams.delete("page");
	for (const { name, value } of filters()) {
		if (value) address.searchParams.set(name, value);
		else address.searchParams.delete(name);
	}
	go(address.href, "replaceState");
});

on("submit", "#filter", (_, event) => {
	event.preventDefault();
	one(".card")?.focus();
});

// A link, or going back, changes the filter too.
onUpdate(() => {
	for (const field of filters()) {
		const value = new URLSearchParams(location.search).get(field.name) ?? "";
		if (field.value !== value) field.value = value;
	}
});

/** The route that moves the card which is being dragged. */
let dragged = "";

on("dragstart", "*", (element) => {
	dragged = element.closest("[data-move]")?.getAttribute("data-move") ?? "";
	document.documentElement.classList.toggle("dragging", dragged !== "");
});

/** @returns {string} the route of what was dragged. */
function endDrag() {
	const route = dragged;
	dragged = "";
	document.documentElement.classList.remove("dragging");
	return route;
}

document.addEventListener("dragend", endDrag);

on("dragover", "[data-drop]", (_, event) => {
	if (dragged) event.preventDefault();
});

on("drop", "[data-drop]", (column, event) => {
	event.preventDefault();
	call(endDrag(), { state: column.dataset.state }).catch(complain);
});
