// The suspects of `heapdb leaks`: more than the verdict has, and with every step of their paths.

/**
 * @param {LeakEntry} entry
 * @param {number} index
 */
function suspectCard(entry, index) {
    const [headline, ...lines] = entry.lines.map(textAt), key = `leaks.${index + 1}`;
    return element("div.suspect", fold(key,
        [element("span", classLinker(entry.spellings)(headline)), trendBars(entry)],
        [printedLines(lines, entry.spellings), entry.fullPath && fold(`${key}.steps`, "Every step from the root", pathList(entry.fullPath))]));
}

/** @param {Comparison} comparison */
function splitTable({split}) {
    return table("leaks", [
        {key: "name", heading: "Memory", style: "name"},
        figureColumn("before", "First", size),
        figureColumn("after", "Last", size),
        figureColumn("change", "Change", signed(size), {isDelta: true}),
    ], split.map((row, place) => ({...row, place, change: difference(row.before, row.after)})), {sort: "place"});
}

/**
 * A range would take in the snapshots between those that were named one by one.
 * @param {Comparison} comparison
 */
function comparedOperands({from, to}) {
    const MOST_NAMED = 16, isRange = hasOneFile && to.id - from.id === to.place - from.place;
    if (!isRange && data.timeline.total <= MOST_NAMED) return timelinePoints.slice(from.place).map(operandOf);
    return [...seriesOperands, ...(hasOneFile ? ["--from", from.id, "--to", to.id] : [])];
}

/** @param {HTMLElement} section */
function leaksView(section) {
    const comparison = data.leaks?.comparison;
    if (!comparison) return section.append(note("Finding what grows needs two or more snapshots."));
    const {entries, leftOut} = comparison, words = ["leaks", ...comparedOperands(comparison)];
    addLivePart(section, "leaks", () => [
        note(`Compared ${plural(comparison.compared, "snapshot")} over ${nanoseconds(comparison.span)}, as `, command(...words), " does."),
        sampleWarning(comparison),
        entries.map(suspectCard),
        leftOut > 0 && noRoomFor(plural(leftOut, "more suspect"), ...words),
        element("div.paragraph", printedLines(comparison.remarks.map(textAt), comparison.spellings)),
        fold("leaks.split", "Where the growth went", splitTable(comparison)),
    ]);
}
