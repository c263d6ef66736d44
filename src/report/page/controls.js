// Controls. Each shows a key of the view and changes it; none keeps a state of its own.

/**
 * A link that changes the view in place, but can also be opened in a new tab.
 * @param {Record<string, string>} target
 * @param {() => void} go
 * @returns {Attributes}
 */
function linkTo(target, go) {
    const onclick = (/** @type {MouseEvent} */ event) => {
        event.stopPropagation();
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        go();
    };
    return {href: `#${new URLSearchParams(target)}`, onclick};
}

/** @type {(name: ?string) => void} */
const showClass = name =>
    changeView({...Object.fromEntries(stateUnder("class").map(([key]) => [key, null])), class: name});

/** @type {(name: string, spelling?: string) => HTMLElement} */
const classLink = (name, spelling = name) => element("a.class",
    {...linkTo({class: name}, () => showClass(name)), "data-key": `class ${name}`, title: spelling === name ? null : name},
    spelling);

/**
 * @param {string} key
 * @param {Content} summary
 * @param {Content} content
 * @param {boolean} startsOpen
 */
function fold(key, summary, content, startsOpen = false) {
    const isOpen = stateOf(key) === (startsOpen ? "closed" : "open") ? !startsOpen : startsOpen;
    const onclick = (/** @type {MouseEvent} */ event) => {
        event.preventDefault();
        changeView({[key]: isOpen !== startsOpen ? null : isOpen ? "closed" : "open"}, false);
    };
    return element("details", {open: isOpen ? "" : null}, element("summary", {onclick, "data-key": key}, summary), content);
}

/**
 * The first letter is a step in the history; the others change that step.
 * @param {string} key
 * @param {string} placeholder
 */
function searchBox(key, placeholder) {
    const oninput = () => changeView({[key]: box.value}, !stateOf(key) || !box.value);
    const box = /** @type {HTMLInputElement} */ (
        element("input", {type: "search", placeholder, "aria-label": placeholder, autocomplete: "off", oninput}));
    follow(key.split(".")[0], () => {
        if (box.value !== stateOf(key)) box.value = stateOf(key);
    });
    return box;
}

/**
 * Whether a text has every word of the search.
 * @param {string} key
 * @returns {(text: string) => boolean}
 */
function searchFilter(key) {
    const words = stateOf(key).toLowerCase().split(/[\s*]+/);
    return text => words.every(word => text.toLowerCase().includes(word));
}

/**
 * @param {string} key
 * @param {string} label
 * @param {{value: string, text: string}[]} options
 * @param {number} fallback The option that stands when the view names none of them.
 */
function picker(key, label, options, fallback) {
    const chosen = () => {
        const index = options.findIndex(option => option.value === stateOf(key));
        return index < 0 ? fallback : index;
    };
    const onchange = () => changeView({[key]: options[select.selectedIndex].value});
    const select = /** @type {HTMLSelectElement} */ (
        element("select", {autocomplete: "off", onchange}, options.map(option => element("option", option.text))));
    follow(key.split(".")[0], () => (select.selectedIndex = chosen()));
    return {control: element("label", label, select), chosen};
}
