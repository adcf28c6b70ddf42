// The keyboard. Most keys belong to an element, by its data-key. None of them approves or closes work.

import { commentOn } from "./comments.js";
import { all, one } from "./dom.js";

/**
 * Moves the focus to the next or previous element of a kind.
 * @param {string} selector
 * @param {boolean} forward
 */
function step(selector, forward) {
	const here = document.activeElement ?? document.body;
	const side = forward ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
	const beyond = all(selector, HTMLElement).filter((item) => here.compareDocumentPosition(item) & side);
	const next = (forward ? beyond : beyond.reverse()).find((item) => item.checkVisibility());
	next?.focus({ preventScroll: true });
	next?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/**
 * @param {string} key
 * @param {HTMLElement} focused
 * @returns {boolean} whether the key has a use here.
 */
function press(key, focused) {
	if (key === "j" || key === "k") step("[data-item], .line", key === "j");
	else if (key === "]" || key === "[") step(".file > summary", key === "]");
	else if (key === "x") focused.closest(".row")?.querySelector("input")?.click();
	else if (key === "Enter" && focused.matches(".line")) commentOn(focused);
	else {
		const owner = one(`[data-key="${CSS.escape(key)}"]`);
		if (!owner) return false;
		if (key === "Escape") one(".card.open")?.focus();
		if (owner.matches("input, textarea")) owner.focus();
		else owner.click();
	}
	return true;
}

document.addEventListener("keydown", (event) => {
	const focused = event.target;
	if (!(focused instanceof HTMLElement) || event.isComposing) return;
	const modified = event.ctrlKey || event.metaKey;
	if (modified && event.key === "Enter") {
		focused.closest("form")?.requestSubmit();
	} else if (one("dialog[open]") || modified || event.altKey) {
		return;
	} else if (focused.matches("textarea, select, input:not([type=checkbox])")) {
		if (event.key === "Escape") focused.blur();
	} else if (press(event.key, focused)) {
		event.preventDefault();
	}
});
