// What the icicle and the flame graph share: frames that zoom, and the way back out.

const FRAME_HEIGHT = 22, NARROWEST_FRAME = 4, LETTER_WIDTH = 7, FRAMES_ABOVE = 2;

/**
 * @typedef {object} Frame
 * @property {number} id
 * @property {?Frame} parent
 * @property {Frame[]} children The largest first.
 * @property {number} depth
 * @property {string} name
 * @property {string} field
 * @property {boolean} isClass
 * @property {number} bytes
 * @property {number} own
 * @property {number} count
 * @property {number} childCount With those that the page has no room for.
 */

/**
 * @typedef {object} TreeLook
 * @property {string} section
 * @property {number} levels
 * @property {"top" | "bottom"} edge That it grows from.
 * @property {(frame: Frame) => string} smallOnes What to call a small child of the frame.
 * @property {(frame: Frame) => string} colour
 * @property {(frame: Frame) => string} describe
 */

/**
 * @param {FrameRow[]} rows
 * @param {string} topName
 */
function readFrames(rows, topName) {
    /** @type {Frame[]} */
    const frames = [];
    for (const [parentId, name, field, isClass, bytes, own, count, childCount] of rows) {
        const parent = frames[parentId] ?? null;
        const frame = {id: frames.length, parent, children: [], depth: parent ? parent.depth + 1 : 0,
            name: parent ? textAt(name) : topName, field: textAt(field), isClass: Boolean(isClass), bytes, own, count, childCount};
        parent?.children.push(frame);
        frames.push(frame);
    }
    for (const {children} of frames) children.sort(orderOf("-bytes"));
    return frames;
}

/** @param {?Frame} frame */
function framesDownTo(frame) {
    const path = [];
    for (; frame; frame = frame.parent) path.unshift(frame);
    return path;
}

/** @type {(frames: Frame[], section: string) => Frame} */
const zoomedFrame = (frames, section) => frames[Number(stateOf(`${section}.zoom`))] ?? frames[0];

/**
 * The control that was used is gone afterwards, so the focus goes to the frame's own crumb.
 * @param {string} section
 * @param {Frame} frame
 * @param {Changes} [more]
 */
function zoomTo(section, frame, more) {
    changeView({[`${section}.zoom`]: frame.id || null, ...more});
    /** @type {?HTMLElement} */ (document.querySelector(`#${section} .crumbs [aria-current]`))?.focus();
}

/** @type {(section: string, frame: Frame, text: string, more?: Attributes) => HTMLElement} */
const zoomButton = (section, frame, text, more) =>
    element("button.link", {onclick: () => zoomTo(section, frame), "data-key": `frame ${frame.id}`, ...more}, text);

/**
 * Namespaces take most of a narrow frame's room. A method keeps its class.
 * @param {Frame} frame
 */
function briefName({name, isClass}) {
    return name.replace(/[\w+]+(\.[\w+]+)+/g, dotted => dotted.split(".").slice(isClass ? -1 : -2).join("."));
}

/** @type {(text: string) => number} */
const hashOf = text => [...text].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 9973, 0);

/**
 * All that is under the frame besides the children that are shown.
 * @param {TreeLook} look
 * @param {Frame} frame
 * @param {Frame[]} shown
 */
function smallOnes(look, frame, shown) {
    const bytes = shown.length === frame.childCount ? 0 : frame.bytes - (frame.isClass ? frame.own : 0) - d3.sum(shown, child => child.bytes);
    const what = plural(frame.childCount - shown.length, look.smallOnes(frame));
    return {what, name: `(${what})`, bytes};
}

/**
 * @param {TreeLook} look
 * @param {Frame} focus
 * @param {number} room In pixels.
 */
function frameChart(look, focus, room) {
    const chart = element("div.frames", {onmouseleave: hideTip, "aria-hidden": "true"});
    let levels = 0, isCut = false, greyRemark = "";

    /** @type {(level: number, left: number, bytes: number, text: string, onclick: () => void) => HTMLElement} */
    function addBox(level, left, bytes, text, onclick) {
        const style = `${look.edge}: ${level * FRAME_HEIGHT}px; left: ${(100 * left) / focus.bytes}%; width: ${(100 * bytes) / focus.bytes}%`;
        levels = Math.max(levels, level + 1);
        return chart.appendChild(element("div.frame", {style, onclick, onmousemove: event => showTip(event, text)}));
    }

    /** @type {(box: HTMLElement, width: number, name: Content, bytes: number) => void} */
    function label(box, width, name, bytes) {
        const letters = width / LETTER_WIDTH, text = element("span", name);
        if (letters > 5) box.append(text);
        if (letters > 11 + Math.min(text.textContent?.length ?? 0, 22)) box.append(element("b", size(bytes)));
    }

    /** @type {(frame: Frame, level: number, left: number, bytes: number) => HTMLElement} */
    function addFrame(frame, level, left, bytes) {
        const box = addBox(level, left, bytes, look.describe(frame), () => zoomTo(look.section, frame));
        // A remark in place of a field, such as "(shared)", would crowd the class out.
        const width = (room * bytes) / focus.bytes, lead = /^[^(]/.test(frame.field) ? `${frame.field}: ` : "";
        const name = (lead.length + frame.name.length + 10) * LETTER_WIDTH < width ? frame.name : briefName(frame);
        const link = frame.isClass && classLink(frame.name, name);
        // The keyboard has the table below, which has the same in far fewer stops.
        if (link) link.tabIndex = -1;
        if (frame.parent) box.style.background = look.colour(frame);
        label(box, width, [lead, link || name], frame.bytes);
        return box;
    }

    /** @type {(frame: Frame, level: number, left: number) => void} */
    function addTree(frame, level, left) {
        addFrame(frame, level, left, frame.bytes);
        if (frame.depth - focus.depth >= look.levels) {
            isCut ||= frame.childCount > 0;
            return;
        }
        const shown = frame.children.filter(child => (room * child.bytes) / focus.bytes >= NARROWEST_FRAME);
        for (const child of shown) {
            addTree(child, level + 1, left);
            left += child.bytes;
        }
        const rest = smallOnes(look, frame, shown), width = (room * rest.bytes) / focus.bytes;
        if (width < 1) return;
        const box = addBox(level + 1, left, rest.bytes, `${rest.name}\n${size(rest.bytes)}`, () => zoomTo(look.section, frame));
        box.classList.add("small");
        if (frame === focus) greyRemark = `The grey frame at the right sums up ${rest.what}: ${size(rest.bytes)}. `;
        label(box, width, `${look.smallOnes(frame)}s`, rest.bytes);
    }

    const above = framesDownTo(focus.parent).slice(-FRAMES_ABOVE);
    above.forEach((frame, level) => addFrame(frame, level, 0, focus.bytes).classList.add("above"));
    addTree(focus, above.length, 0);
    chart.style.height = `${levels * FRAME_HEIGHT}px`;
    const cutRemark = isCut && `The picture ends after ${look.levels} levels; zoom in to see deeper ones.`;
    const remark = (greyRemark || cutRemark) && note(greyRemark, cutRemark);
    return look.edge === "top" ? [chart, remark] : [remark, chart];
}

/**
 * @param {string} section
 * @param {Frame} focus
 */
function crumbs(section, focus) {
    return element("p.crumbs", framesDownTo(focus).map(frame => [
        frame.parent && " \u203a ",
        zoomButton(section, frame, briefName(frame), {title: frame.name, "aria-current": frame === focus ? "true" : null}),
    ]), focus.isClass && [" \u00b7 ", classLink(focus.name, "about this class")]);
}

/**
 * The first and the last column of a table of frames.
 * @param {string} section
 * @param {string} heading
 * @returns {Column[]}
 */
function frameColumns(section, heading) {
    return [
        {key: "name", heading, style: "name", cell: ({frame}) => (frame.isClass ? classLink(frame.name) : zoomButton(section, frame, frame.name))},
        {key: "zoom", heading: "", style: "action", cell: ({frame}) =>
            frame.isClass && frame.childCount > 0 && zoomButton(section, frame, "Zoom in", {"aria-label": `Zoom in on ${frame.name}`})},
    ];
}
