// The dashboard's script. The server renders every page; this keeps it live, and calls the API for each control.

import { on } from "./dom.js";
import "./issues.js";
import "./keys.js";

on("click", "#theme", () => {
	const root = document.documentElement;
	const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
	const theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
	// Going back to the system's theme is also going back to following it.
	root.dataset.theme = theme === system ? "" : theme;
	localStorage.setItem("theme", root.dataset.theme);
});
