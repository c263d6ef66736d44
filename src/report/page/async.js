// Pending async calls, as the merged stacks of `heapdb async`.

const STACKS_AT_FIRST = 10, STACKS_UNFOLDED = 3;

const heldClasses = new Set(data.holders?.classes.map(([name]) => textAt(name)));

/**
 * A state machine that is a struct lies inside its task, and is no class of the heap.
 * @type {(name: Shared, text: Shared) => Content}
 */
const stepName = (name, text) => (heldClasses.has(textAt(name)) ? classLink(textAt(name), textAt(text)) : textAt(text));

/**
 * @param {AsyncStack} stack
 * @param {number} index
 */
function asyncCard(stack, index) {
    const steps = stack.steps.map(([text, name, calls], at) => element("li", stepName(name, text),
        calls !== (at ? stack.steps[at - 1][2] : stack.count) && `, ${plural(calls, "call")}`));
    const missing = stack.stepCount - steps.length;
    return element("div.group", fold(`async.${index + 1}`, [
        element("span", element("b", plural(stack.count, "call")),
            textAt(stack.waitsOn) && [" waiting on ", element("code", stepName(stack.awaitedClass, stack.waitsOn))],
            steps.length > 0 && [" in ", element("code", textAt(stack.steps[0][0]))]),
        element("span.figure", size(stack.bytes)),
    ], [element("ol.path", steps), missing > 0 && asyncRest(plural(missing, "more step"))], index < STACKS_UNFOLDED));
}

/** @type {(what: string) => Content} */
const asyncRest = what => data.retained && noRoomFor(what, "async", operandOf(data.retained.snapshot), "--format", "json");

/** @param {HTMLElement} section */
function asyncView(section) {
    if (!data.async || !data.retained) return section.append(note("Async calls need a full snapshot: ", command("collect", "--full"), "."));
    const {calls, bytes, total, gaps, stacks} = data.async, {snapshot} = data.retained, where = snapshotName(snapshot);
    addLivePart(section, "async", () => {
        const cards = stacks.map(asyncCard), rarer = cards.slice(STACKS_AT_FIRST);
        return [
            note(total ? `${plural(calls, "pending async call")} in ${where}, retaining ${size(bytes)}. Each line is awaited by the next.`
                : `No async call is pending in ${where}.`),
            heapWarnings(snapshot),
            gaps.map(gap => note(`Note: ${gap}.`)),
            cards.slice(0, STACKS_AT_FIRST),
            rarer.length > 0 && fold("async.rarer", plural(rarer.length, "rarer stack"), rarer),
            stacks.length < total && asyncRest(plural(total - stacks.length, "still rarer stack")),
        ];
    });
}
