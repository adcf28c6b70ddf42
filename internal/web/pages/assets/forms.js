// Sends each form that has data-api to that route as JSON, and keeps what is half typed.

import { all, make, on, one, toast } from "./dom.js";
import { go, onUpdate, refresh } from "./live.js";

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Field */
/** @typedef {Record<string, unknown>} Body */

/**
 * What a kind of form does beyond its fields. prepare may add to the body, and returns false to send nothing.
 * @typedef {{selector: string, prepare: (body: Body) => boolean, sent?: () => void}} Extension
 */

/** @type {Extension[]} */
export const extensions = [];

/** @param {ParentNode} form */
const fieldsOf = (form) => /** @type {Field[]} */ (all("[name]", HTMLElement, form));

/** @param {Field} field */
function isChanged(field) {
	if (field instanceof HTMLSelectElement) return field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
	return field.value !== field.defaultValue;
}

/** @param {Field} field */
function valueOf(field) {
	if ("list" in field.dataset) return field.value.split(",").map((item) => item.trim()).filter(Boolean);
	if (field.type === "number" || "number" in field.dataset) return field.value === "" ? -1 : Number(field.value);
	return field.value;
}

/**
 * Calls the API, and throws the reason if it refuses.
 * @param {string} route
 * @param {Body} body
 * @returns {Promise<{identifier?: string}>}
 */
export async function call(route, body, method = "POST") {
	const response = await fetch(route, { method, body: JSON.stringify(body) }).catch(() => {
		throw new Error("Podium cannot be reached.");
	});
	const answer = await response.json();
	if (!response.ok) throw new Error(answer.error.message);
	return answer;
}

/**
 * @param {unknown} error
 * @param {Element | null} dialog covers the page, and so any toast.
 */
export function complain(error, dialog = null) {
	const text = error instanceof Error ? error.message : String(error);
	if (!dialog) return toast(text, "bad");
	const note = make("p", { className: "alert bad", role: "alert" }, text);
	note.dataset.own = "";
	dialog.append(note);
}

/** @type {WeakSet<Element>} */
const sending = new WeakSet();

on("submit", "form[data-api]", async (form, event) => {
	event.preventDefault();
	const { api = "", method, confirm: question, done, opens } = form.dataset;
	if (!(form instanceof HTMLFormElement) || sending.has(form) || (question && !confirm(question))) return;
	// An edit sends only what was changed, so that it undoes nobody else's.
	const fields = fieldsOf(form).filter((field) => (method === "PATCH" ? isChanged(field) : field.value !== ""));
	const body = Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
	const extension = extensions.find(({ selector }) => form.matches(selector));
	if (extension?.prepare(body) === false) return;
	const dialog = form.closest("dialog");
	dialog?.querySelector(".alert")?.remove();
	sending.add(form);
	try {
		const { identifier } = await call(api, body, method);
		sessionStorage.removeItem(draftKey(form));
		form.reset();
		extension?.sent?.();
		dialog?.close();
		form.closest("details")?.removeAttribute("open");
		if (done) toast(identifier ? `${done}: ${identifier}` : done);
		if (opens !== undefined && identifier) await go(`/board?issue=${encodeURIComponent(identifier)}`);
	} catch (error) {
		complain(error, dialog);
	} finally {
		sending.delete(form);
	}
	await refresh();
});

// What is typed also outlasts a reload, or a look at another page.

/** @param {Element} form */
const draftKey = (form) => `draft ${form.getAttribute("id")}`;

/** @param {ParentNode} form */
const typedIn = (form) => fieldsOf(form).filter((field) => field.type !== "hidden");

on("input", "form[id][data-api]:not(.move)", (form) => {
	sessionStorage.setItem(draftKey(form), JSON.stringify(typedIn(form).map((field) => (isChanged(field) ? field.value : null))));
});

/** @type {WeakSet<Element>} */
const restored = new WeakSet();

onUpdate(() => {
	for (const form of all("form[id][data-api]", HTMLFormElement)) {
		if (restored.has(form)) continue;
		restored.add(form);
		/** @type {(string | null)[]} */
		const draft = JSON.parse(sessionStorage.getItem(draftKey(form)) ?? "[]");
		typedIn(form).forEach((field, i) => {
			if (typeof draft[i] !== "string") return;
			field.value = draft[i];
			form.closest("details")?.setAttribute("open", "");
		});
	}
});

on("click", "[data-dialog]", (button) => {
	const dialog = one(`#${button.dataset.dialog}`);
	if (dialog instanceof HTMLDialogElement) dialog.showModal();
});

on("click", "[data-close]", (button) => button.closest("dialog")?.close());
