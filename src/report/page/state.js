// The current view, which the URL's fragment mirrors, and the redrawing of what depends on it.
// A key starts with the name of its section, as in "diff.from". Whoever reads a value checks it.

/** @typedef {Record<string, string | number | null>} Changes Null or "" gives the default back. */

function readUrl() {
    const fragment = location.hash.slice(1);
    return new URLSearchParams(/^\w+$/.test(fragment) ? {section: fragment} : fragment);
}

let view = readUrl();

/** @type {((isForced: boolean) => void)[]} */
const followers = [];

/** @type {(key: string) => string} */
const stateOf = key => view.get(key) ?? "";

/** @type {(prefix: string) => [string, string][]} */
const stateUnder = prefix => [...view].filter(([key]) => key.split(".")[0] === prefix);

/**
 * Runs `update` now, and whenever the keys of that section change or `followView` is forced.
 * @param {string} section
 * @param {() => void} update
 */
function follow(section, update) {
    let seen = "";
    const check = (/** @type {boolean} */ isForced) => {
        const now = JSON.stringify(stateUnder(section));
        if (now === seen && !isForced) return;
        seen = now;
        update();
    };
    followers.push(check);
    check(true);
}

function followView(isForced = false) {
    hideTip();
    for (const check of followers) check(isForced);
}

function adoptUrl() {
    view = readUrl();
    followView();
}

/**
 * @param {Changes} changes
 * @param {boolean} isStep Whether Back should undo it on its own.
 */
function changeView(changes, isStep = true) {
    const before = view.toString();
    for (const [key, value] of Object.entries(changes)) {
        const [section] = key.split(".");
        if (document.getElementById(section)?.matches("main > section")) view.set("section", section);
        if (value === null || value === "") view.delete(key);
        else view.set(key, String(value));
    }
    if (view.toString() === before) return;
    try {
        history[isStep ? "pushState" : "replaceState"](null, "", `#${view}`);
    } catch {
        // A sandboxed preview refuses, and so does a browser that finds the calls too frequent.
    }
    followView();
}

/** @type {(host: Element) => HTMLElement[]} */
const focusablesIn = host => [.../** @type {NodeListOf<HTMLElement>} */ (host.querySelectorAll("[data-key]"))];

/**
 * Replaces the host's content. The focus goes to the control with the same `data-key`, or else to
 * the one that is now in its place.
 * @param {HTMLElement} host
 * @param {Content} content
 */
function redraw(host, content) {
    const before = focusablesIn(host), place = before.findIndex(control => control === document.activeElement);
    host.replaceChildren(...nodesOf(content));
    fitTables(host);
    if (place < 0) return;
    const hasKey = (/** @type {HTMLElement} */ control) => control.dataset.key === before[place].dataset.key;
    const after = focusablesIn(host), turn = before.filter(hasKey).indexOf(before[place]);
    (after.filter(hasKey)[turn] ?? after[place] ?? after.at(-1))?.focus({preventScroll: true});
}

/**
 * Adds a part to the parent, and draws it anew whenever the keys of the section change.
 * @param {HTMLElement} parent
 * @param {string} section
 * @param {(width: number) => Content} draw
 */
function addLivePart(parent, section, draw) {
    const host = parent.appendChild(element("div"));
    follow(section, () => redraw(host, draw(host.clientWidth)));
}
