// Small helpers for the rest.

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 * @returns {T[]}
 */
export function all(selector, type, within = document) {
	return [...within.querySelectorAll(selector)].flatMap((found) => (found instanceof type ? [found] : []));
}

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
export function one(selector, within = document) {
	const found = within.querySelector(selector);
	return found instanceof HTMLElement ? found : null;
}

/**
 * Handles an event on any element that matches, now or later.
 * @template {keyof DocumentEventMap} K
 * @param {K} name
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[K]) => void} handle
 */
export function on(name, selector, handle) {
	document.addEventListener(name, (event) => {
		const element = event.target instanceof Element && event.target.closest(selector);
		if (element instanceof HTMLElement) handle(element, event);
	});
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties, ...children) {
	const element = document.createElement(tag);
	Object.assign(element, properties);
	element.append(...children);
	return element;
}

/**
 * Tells the person something. A failure stays longer, and a click dismisses either.
 * @param {string} text
 * @param {"good" | "warn" | "bad"} tone
 */
export function toast(text, tone = "good") {
	const note = make("p", { className: tone, onclick: () => note.remove() }, text);
	one("#toast")?.replaceChildren(note);
	setTimeout(() => note.remove(), tone === "good" ? 3000 : 15000);
}
