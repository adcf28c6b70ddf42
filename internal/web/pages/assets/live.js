// Keeps the page up to date: at each word from the server it is fetched again, and merged into the one on show.

import { all, on, one } from "./dom.js";
import { morph } from "./morph.js";

/** @type {(() => void)[]} */
const listeners = [];

/**
 * Calls a function now, and after every update.
 * @param {() => void} listener
 */
export function onUpdate(listener) {
	listeners.push(listener);
	listener();
}

let etag = "";
/** Counts the fetches, so that a slow answer never replaces a newer one. */
let latest = 0;
let newest = Promise.resolve();

/** Resolves once the page on show is at least as new as this call. */
export function refresh() {
	return (newest = load(++latest));
}

/**
 * @param {number} number
 * @returns {Promise<void>}
 */
async function load(number) {
	try {
		const response = await fetch(location.href, { headers: etag ? { "If-None-Match": etag } : {} });
		const html = await response.text();
		if (number !== latest) return newest;
		const isPage = response.headers.get("Content-Type")?.startsWith("text/html");
		showOffline(!isPage && response.status !== 304);
		if (isPage) {
			etag = response.headers.get("ETag") ?? "";
			show(new DOMParser().parseFromString(html, "text/html"));
		}
	} catch (error) {
		if (!(error instanceof TypeError)) throw error;
		showOffline(true);
	}
}

/** @param {Document} newer */
function show(newer) {
	// Another version of Podium has started, and its pages need its scripts.
	if (one("script", newer)?.getAttribute("src") !== one("script")?.getAttribute("src")) return location.reload();
	const focused = document.activeElement;
	countAges(newer);
	document.title = newer.title;
	morph(document.body, newer.body);
	// A card that has changed its column is a new element.
	if (focused?.id && document.activeElement === document.body) document.getElementById(focused.id)?.focus({ preventScroll: true });
	for (const listener of listeners) listener();
}

/** @param {boolean} offline */
function showOffline(offline) {
	one("#offline")?.toggleAttribute("hidden", !offline);
}

let stale = false;
let catchingUp = false;

/** Refreshes once for any number of changes, and rests in proportion, so that a heavy page stays usable. */
async function catchUp() {
	stale = true;
	if (catchingUp) return;
	catchingUp = true;
	try {
		while (stale) {
			stale = false;
			const start = performance.now();
			await refresh();
			await new Promise((rested) => setTimeout(rested, 200 + 3 * Math.min(1000, performance.now() - start)));
		}
	} finally {
		catchingUp = false;
	}
}

/** @type {EventSource | undefined} */
let changes;

/** A browser allows six connections to a host, so a hidden tab gives its own up. Each new stream starts with a change. */
function listen() {
	changes?.close();
	if (document.hidden) return;
	const stream = (changes = new EventSource("/changes"));
	stream.onmessage = catchUp;
	stream.onerror = () => {
		showOffline(true);
		// The browser tries again by itself, except after a refusal.
		if (stream.readyState === EventSource.CLOSED) setTimeout(listen, 5000);
	};
}

/**
 * Goes to an address. Within a page, that is an update like any other.
 * @param {string} address
 * @param {"pushState" | "replaceState"} how
 */
export async function go(address, how = "pushState") {
	if (new URL(address, location.href).pathname !== location.pathname) return location.assign(address);
	history[how](null, "", address);
	await refresh();
}

/** @param {Document} page */
function countAges(page) {
	for (const time of all("time.age", HTMLTimeElement, page)) {
		const seconds = Math.max(0, Math.floor((Date.now() - Date.parse(time.dateTime)) / 1000));
		const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
		const text = minutes < 1 ? `${seconds}s` : hours < 1 ? `${minutes}m` : hours < 48 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d`;
		if (time.textContent !== text) time.textContent = text;
	}
}

/** @type {WeakSet<Element>} */
const seenLogs = new WeakSet();

onUpdate(() => {
	for (const log of all("[data-log]", HTMLElement)) {
		if (!seenLogs.has(log)) log.scrollTop = log.scrollHeight;
		seenLogs.add(log);
	}
});

on("click", "main a[href]", async (link, event) => {
	if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
	if (link.origin !== location.origin || link.pathname !== location.pathname || link.hash) return;
	event.preventDefault();
	const list = link.closest(".pager")?.parentElement;
	await go(link.href);
	list?.scrollIntoView({ block: "start" });
	if (!link.matches(".card")) return;
	link.scrollIntoView({ block: "nearest", inline: "nearest" });
	one(".beside")?.focus();
});

addEventListener("popstate", refresh);
addEventListener("pagehide", () => changes?.close());
addEventListener("pageshow", listen);
document.addEventListener("visibilitychange", listen);
countAges(document);
setInterval(countAges, 1000, document);
