// Makes the page match a newer one by changing only what differs, so that focus, selection, scrolling and
// typing go on undisturbed. An element keeps its identity by its id, or else by its place among those with none.
// One with data-own belongs to the script, and is left alone.

/** @param {Node} node */
const idOf = (node) => (node instanceof Element && node.getAttribute("id")) || "";

/** @param {Node} node */
const isOwn = (node) => node instanceof Element && node.hasAttribute("data-own");

/**
 * @param {Node} node
 * @param {Node} newer
 */
export function morph(node, newer) {
	if (isOwn(node) || node.isEqualNode(newer)) return;
	if (!(node instanceof Element && newer instanceof Element)) {
		node.nodeValue = newer.nodeValue;
		return;
	}
	// A field that was typed in or ticked ignores its attributes from then on. Opening or resizing sets one.
	const personal = node instanceof HTMLTextAreaElement ? "style" : "open";
	for (const name of new Set([...node.getAttributeNames(), ...newer.getAttributeNames()])) {
		const value = newer.getAttribute(name);
		if (name === personal || value === node.getAttribute(name)) continue;
		if (value === null) node.removeAttribute(name);
		else node.setAttribute(name, value);
	}
	if (!node.hasAttribute("data-log")) {
		morphChildren(node, newer);
	} else if (node.scrollHeight - node.scrollTop - node.clientHeight < 30) {
		morphChildren(node, newer);
		node.scrollTop = node.scrollHeight;
	} else {
		extendLog(node, newer);
	}
}

/**
 * @param {Element} parent
 * @param {Element} newer
 */
function morphChildren(parent, newer) {
	const old = [...parent.childNodes];
	const named = new Map(old.filter(idOf).map((child) => [idOf(child), child]));
	/** @type {Map<string, ChildNode[]>} The rest by their tag, the first last. */
	const unnamed = new Map();
	for (const child of old.toReversed()) {
		if (idOf(child) || isOwn(child)) continue;
		if (!unnamed.get(child.nodeName)?.push(child)) unnamed.set(child.nodeName, [child]);
	}
	const pairs = [...newer.childNodes].map((wanted) => {
		const match = idOf(wanted) ? named.get(idOf(wanted)) : unnamed.get(wanted.nodeName)?.pop();
		return { wanted, match: match?.nodeName === wanted.nodeName ? match : undefined };
	});
	// Removing comes first, so that what stays is rarely moved: a move would lose its focus.
	const kept = new Set(pairs.map((pair) => pair.match));
	for (const child of old) {
		if (!kept.has(child) && !isOwn(child)) child.remove();
	}
	let place = parent.firstChild;
	for (const { wanted, match } of pairs) {
		// Space between elements gives way, for the same reason.
		while (place && place !== match && (isOwn(place) || (place instanceof Text && match instanceof Element))) place = place.nextSibling;
		if (match && match === place) place = place.nextSibling;
		else parent.insertBefore(match ?? wanted, place);
		if (match) morph(match, wanted);
	}
}

/**
 * Adds to a log that is being read further up, and drops nothing from it. If so much has happened
 * that the two do not meet, the link to earlier events marks the gap.
 * @param {Element} log
 * @param {Element} newer
 */
function extendLog(log, newer) {
	const known = new Set([...log.children].map(idOf));
	const meets = [...newer.children].some((entry) => known.has(idOf(entry)));
	log.append(...[...newer.children].filter((entry) => !known.has(idOf(entry)) && !(meets && entry.hasAttribute("data-gap"))));
}
