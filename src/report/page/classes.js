// The classes of one snapshot, as `heapdb report` has them.

/** @type {Column} */
const classColumn = {key: "name", heading: "Class", style: "name", cell: row => classLink(row.name)};

/**
 * The rows that the section's search finds, and what to show if it finds none.
 * @param {string} section
 * @param {Row[]} all
 * @param {string[]} words Of the command that has every class.
 */
function searchClasses(section, all, words) {
    const search = stateOf(`${section}.search`), matches = searchFilter(`${section}.search`);
    const rows = all.filter(row => !row.isOthers && matches(`${row.name} ${row.module}`));
    const others = all.filter(row => row.isOthers), smallest = `the smallest ${plural(data.classes.summedUp, "class")}`;
    return {
        rows,
        isSearch: search !== "",
        others: search ? [] : others,
        total: search ? `Total of ${plural(rows.length, "matching class")}` : others.length ? "Total" : `Total of ${plural(rows.length, "class")}`,
        nothing: search && !rows.length && element("p.empty", `No class on this page matches \u201c${search}\u201d here.`),
        remarks: [
            others.length > 0 && noRoomFor(`${smallest}, which ${search ? "the search passes over" : "are one row"}`, ...words, "--top", 0),
            thinningNote(classTables.length, data.classes.total, "list", ...files),
        ],
    };
}

/** @param {ClassTable} classTable */
function garbageRemark({snapshot, knowsGarbage}) {
    if (snapshot.afterGc) return "Taken after a full GC, so garbage is not included.";
    return knowsGarbage ? "Not taken after a full GC: the size includes garbage, which no root reaches."
        : "Not taken after a full GC, so garbage may be included.";
}

/** @param {number} index */
function classesTable(index) {
    const {snapshot, knowsGarbage} = classTables[index], words = ["report", operandOf(snapshot)];
    const all = classRows(index).map(row => (snapshot.hasFreed ? row : {...row, freedCount: null, freedBytes: null}))
        .map(row => (knowsGarbage ? row : {...row, reachableBytes: null, garbageBytes: null}));
    const found = searchClasses("classes", all, words);
    // The columns of a sort stay when a snapshot lacks their figures, and so the sort does.
    const sort = stateOf("classes.sort");
    const isByFreed = /^-?freed(Count|Bytes)$/.test(sort), isByReach = /^-?(reachable|garbage)Bytes$/.test(sort);
    const showsFreed = Boolean(snapshot.hasFreed) || isByFreed, showsGarbage = Boolean(knowsGarbage && !snapshot.afterGc) || isByReach;
    const hasContexts = new Set(all.map(row => row.context).filter(Boolean)).size > 1 || /^-?context$/.test(sort);
    return [
        censusWarnings(snapshot),
        found.nothing || table("classes", [
            classColumn,
            {key: "module", heading: "Module", style: "text"},
            hasContexts && {key: "context", heading: "Load context", style: "text"},
            summedColumn("count", "Objects", count),
            summedColumn("bytes", "Size", size, {hasBar: true}),
            showsGarbage && summedColumn("reachableBytes", "Reachable", size),
            showsGarbage && summedColumn("garbageBytes", "Garbage", size),
            showsFreed && summedColumn("freedCount", "Freed objects", count),
            showsFreed && summedColumn("freedBytes", "Freed size", size),
        ], found.rows, {sort: "-bytes", sums: found.others, total: found.total}),
        ((isByFreed && !snapshot.hasFreed) || (isByReach && !knowsGarbage))
            && note("This snapshot lacks the figure that the table is sorted by, so the largest classes come first."),
        note(garbageRemark(classTables[index]), " As ", command(...words), "."),
        found.remarks,
    ];
}

/** @param {HTMLElement} section */
function classesView(section) {
    if (!classTables.length) return section.append(note("There is no snapshot with figures for its classes."));
    const snapshot = tablePicker("classes.at", "Snapshot", classTables.length - 1);
    section.append(element("div.controls", snapshot.control, searchBox("classes.search", "Search classes and modules")));
    addLivePart(section, "classes", () => classesTable(snapshot.chosen()));
}
