// The verdict of `heapdb diagnose`, in its words.

const BIGGEST_ROWS = 4;

/** @param {LeakEntry} entry */
function trendBars({figures, areBytes}) {
    const most = Math.max(...figures), format = areBytes ? size : count;
    return element("span.trend", {role: "img", "aria-label": figures.map(format).join(", ")}, figures.map(figure =>
        element("span", {title: format(figure), style: `height: ${percent(figure / most)}`})));
}

/**
 * @param {string[]} lines A paragraph of the verdict.
 * @param {boolean} isAnswer Whether it is the one that says that nothing grew.
 */
function verdictParagraph(lines, isAnswer) {
    const comparison = data.leaks?.comparison, [first, ...rest] = lines;
    const entry = comparison?.entries.find(other => textAt(other.lines[0]) === first);
    if (entry) {
        return element("div.finding",
            element("div", element("h3", classLinker(entry.spellings)(first)), printedLines(rest, entry.spellings)),
            trendBars(entry));
    }
    const spellings = comparison?.spellings ?? [];
    return element("div.paragraph", isAnswer ? [element("h3", first), printedLines(rest, spellings)] : printedLines(lines, spellings));
}

function biggestHolders() {
    const columns = [
        classColumn,
        /** @type {Column} */ ({key: "holder", heading: "Held by", style: "text"}),
        figureColumn("count", "Objects", count),
        figureColumn("bytes", "Retained", size, {hasBar: true}),
    ];
    const rows = retainedFrames.filter(frame => frame.depth === 2).sort(orderOf("-bytes")).slice(0, BIGGEST_ROWS)
        .map(frame => ({...frame, holder: (frame.field ? "shared, under " : "") + frame.parent?.name}));
    return table("verdict", columns, rows, {sort: "-bytes"});
}

function biggestClasses() {
    const rows = classRows(classTables.length - 1).filter(row => !row.isOthers).sort(orderOf("-bytes"));
    return table("verdict", [classColumn, figureColumn("count", "Objects", count), figureColumn("bytes", "Size", size, {hasBar: true})],
        rows.slice(0, BIGGEST_ROWS), {sort: "-bytes"});
}

function biggest() {
    const snapshot = data.retained?.snapshot ?? classTables.at(-1)?.snapshot;
    return snapshot && [
        element("h3", `What is biggest in ${snapshotName(snapshot)}`),
        data.retained ? heapWarnings(snapshot) : censusWarnings(snapshot),
        data.retained ? biggestHolders() : biggestClasses(),
    ];
}

function incompleteWarnings() {
    const {incomplete, incompleteLeftOut} = data.about;
    const texts = new Set(incomplete.map(([file, id, text]) => `Warning: ${operandOf({file, id})}: ${textAt(text)}.`));
    return [[...texts].map(text => warning(text)), incompleteLeftOut > 0 && noRoomFor("more such warnings", "list", ...files)];
}

/** @param {Comparison} comparison */
function choiceNote({from, to, first, last, compared}) {
    const all = to.place - from.place + 1;
    return compared < all
        && note(`This compares the ${compared} of ${plural(all, "snapshot")} that tell most, from ${snapshotName(first)} to ${snapshotName(last)}.`);
}

/** @type {(comparison: Comparison) => Content} */
const sampleWarning = ({isSampled}) => isSampled > 0 && warning("A snapshot holds only a sample of the heap, so these figures are not exact.");

/** @param {HTMLElement} section */
function verdictView(section) {
    const {leaks} = data;
    if (!leaks) return section.append(note("This recording has allocations but no snapshot, so it cannot tell what stays."));
    const paragraphs = leaks.verdict.map(textAt).join("\n").split("\n\n").map(text => text.split("\n"));
    addLivePart(section, "verdict", () => [
        incompleteWarnings(),
        paragraphs.map((lines, at) => verdictParagraph(lines, at === 1 && !leaks.suspectCount)),
        leaks.comparison && [choiceNote(leaks.comparison), sampleWarning(leaks.comparison)],
        !leaks.suspectCount && biggest(),
    ]);
}
