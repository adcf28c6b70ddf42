// Comments on the lines of a diff. They stay in the browser until they go to the agent, as one rework.

import { all, make, on, one, toast } from "./dom.js";
import { extensions } from "./forms.js";
import { onUpdate } from "./live.js";

/** @typedef {{file: string, line: number, removed: boolean, code: string, body: string}} Remark */

/** @type {Map<HTMLElement, Remark>} Each comment by its box. */
const remarks = new Map();

const storageKey = `comments ${one("#review")?.dataset.issue}`;

const written = () => [...remarks.values()].filter((remark) => remark.body.trim() !== "");

function save() {
	const count = written().length;
	if (count > 0) localStorage.setItem(storageKey, JSON.stringify(written()));
	else localStorage.removeItem(storageKey);
	one("#comment-count")?.replaceChildren(count === 0 ? "" : ` with ${count} comment${count === 1 ? "" : "s"}`);
}

/**
 * @param {Element} line
 * @returns {Remark} an empty one.
 */
function remarkOn(line) {
	const [before, after, code] = [...line.children].map((cell) => cell.textContent);
	return { file: line.closest(".file")?.getAttribute("data-path") ?? "", line: Number(after || before), removed: !after, code, body: "" };
}

/**
 * @param {Element | null} line
 * @param {Remark} remark
 */
function isAbout(line, remark) {
	if (!line?.matches(".line")) return false;
	const here = remarkOn(line);
	return here.file === remark.file && here.line === remark.line && here.removed === remark.removed && here.code === remark.code;
}

/** @param {Remark} remark */
function addBox(remark) {
	const where = `${remark.file}, line ${remark.line}`;
	const text = make("textarea", { value: remark.body, rows: 2, placeholder: "What should change here?", ariaLabel: `Comment on ${where}` });
	const discard = make("button", { type: "button" }, "Discard");
	const box = make("div", { className: "remark" }, make("span", { className: "where" }, where), text, discard);
	const remove = () => {
		remarks.delete(box);
		box.remove();
		save();
	};
	box.dataset.own = "";
	discard.onclick = remove;
	text.oninput = () => {
		remark.body = text.value;
		save();
	};
	text.onkeydown = (event) => {
		if (event.key !== "Escape" && !(event.key === "Enter" && (event.ctrlKey || event.metaKey))) return;
		event.stopPropagation();
		if (box.previousElementSibling instanceof HTMLElement) box.previousElementSibling.focus();
		if (text.value.trim() === "") remove();
	};
	remarks.set(box, remark);
	return box;
}

/** Puts each box under its line. One whose line has changed, or is not on the page, goes beside the button that sends it. */
function place() {
	for (const [box, remark] of remarks) {
		if (box.isConnected && isAbout(box.previousElementSibling, remark)) continue;
		const file = all(".file", HTMLElement).find(({ dataset }) => dataset.path === remark.file);
		const line = file && all(".line", HTMLElement, file).find((candidate) => isAbout(candidate, remark));
		if (line) line.after(box);
		else if (!one("#strays")?.contains(box)) one("#strays")?.append(box);
		if (box === typingIn && document.activeElement === document.body) one("textarea", box)?.focus({ preventScroll: true });
	}
}

/** @type {Element | null} The box that was last given the focus, unless something else has had it since. */
let typingIn = null;

on("focusin", "*", (element) => {
	typingIn = element.closest(".remark");
});

/** @param {HTMLElement} line */
export function commentOn(line) {
	if (!line.nextElementSibling?.matches(".remark")) line.after(addBox(remarkOn(line)));
	line.nextElementSibling?.querySelector("textarea")?.focus();
}

on("click", ".line > i", (number) => number.parentElement && commentOn(number.parentElement));

if (one("#review")) {
	/** @type {Remark[]} */ (JSON.parse(localStorage.getItem(storageKey) ?? "[]")).forEach(addBox);
	save();
	let commit = one("#review")?.dataset.commit;
	onUpdate(() => {
		place();
		const shown = one("#review")?.dataset.commit;
		if (commit && shown && shown !== commit) toast("The work has changed, and this page now shows the newer.", "warn");
		commit = shown;
	});
	extensions.push(
		{
			selector: "[data-rework]",
			prepare(body) {
				body.comments = written();
				if (body.message || written().length > 0) return true;
				toast("Say what should change, on a line or in the box.", "warn");
				return false;
			},
			sent: forget,
		},
		{ selector: "#approve", prepare: () => written().length === 0 || confirm("Approve, and discard the comments that you have not sent?"), sent: forget },
	);
}

function forget() {
	for (const box of remarks.keys()) box.remove();
	remarks.clear();
	save();
}
