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

/** @param {HTMLElement} section */
function leaksView(section) {
    const comparison = data.leaks?.comparison;
    if (!comparison) return section.append(note("Finding what grows needs two or more snapshots."));
    const {from, to, entries, leftOut} = comparison;
    const words = ["leaks", ...seriesOperands, ...(hasOneFile ? ["--from", from.id, "--to", to.id] : [])];
    addLivePart(section, "leaks", () => [
        note(`Compared ${plural(comparison.compared, "snapshot")} over ${nanoseconds(comparison.span)}, as `, command(...words), " does."),
        entries.map(suspectCard),
        leftOut > 0 && noRoomFor(plural(leftOut, "more suspect"), ...words),
        element("div.paragraph", printedLines(comparison.remarks.map(textAt), comparison.spellings)),
        fold("leaks.split", "Where the growth went", splitTable(comparison)),
    ]);
}
