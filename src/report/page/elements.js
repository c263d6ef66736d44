// Making elements. Text from a recording only ever becomes text nodes and attribute values.

/** @typedef {Node | string | number | boolean | null | undefined | Contents} Content */
/** @typedef {Content[]} Contents */
/** @typedef {Record<string, string | number | null | ((event: any) => void)>} Attributes */

/**
 * Leaves out all but nodes and text, so that `condition && content` can stand in a list.
 * @param {Content} content
 * @returns {(Node | string)[]}
 */
function nodesOf(content) {
    if (Array.isArray(content)) return content.flatMap(nodesOf);
    return content instanceof Node || typeof content === "string" ? [content] : [];
}

/**
 * @param {string} selector A tag and its classes: "td.name".
 * @param {(Content | Attributes)[]} children The first may be attributes and handlers.
 */
function element(selector, ...children) {
    const [tag, ...classes] = selector.split(".");
    const made = document.createElement(tag);
    made.classList.add(...classes);
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    for (const [key, value] of Object.entries(/** @type {Attributes} */ (attributes))) {
        if (typeof value === "function") made.addEventListener(key.replace(/^on/, ""), value);
        else if (value !== null) made.setAttribute(key, String(value));
    }
    for (const node of nodesOf(/** @type {Contents} */ (children))) made.append(node);
    return made;
}

/** @type {(...text: Contents) => HTMLElement} */
const note = (...text) => element("p.note", text);
/** @type {(...text: Contents) => HTMLElement} */
const warning = (...text) => element("p.warning", text);

/**
 * With a star where the page has cut the name, or has spelled out a hidden character.
 * @type {(name: string) => string}
 */
const patternFor = name => name.replace(/\u2026 #[\da-f]{8}$|\\(u[\da-f]{4,5}|x[\da-f]{2}|[nrt])/g, "*");

/**
 * A command of heapdb's, quoted for a shell.
 * @param {(string | number)[]} words
 */
function command(...words) {
    const quoted = words.map((word, at) => (words[at - 1] === "--class" ? patternFor(String(word)) : String(word))).map(word =>
        (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`));
    return element("code.command", ["heapdb", ...quoted].join(" "));
}

/** @type {(what: string, ...words: (string | number)[]) => HTMLElement} */
const noRoomFor = (what, ...words) => element("p.note.left-out", `The page has no room for ${what}; see `, command(...words), ".");

const tip = element("div.tip", {hidden: ""});

/**
 * @param {MouseEvent} event
 * @param {string} text
 */
function showTip(event, text) {
    // An open dialog covers all that is outside it.
    (document.querySelector("dialog[open]") ?? document.body).append(tip);
    tip.textContent = text;
    tip.hidden = false;
    tip.style.left = "0";
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
}

function hideTip() {
    tip.hidden = true;
}
