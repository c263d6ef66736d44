// The classes of one snapshot, and the difference between two.

const classTables = data.classes.tables;

// Each table lists only the rows that differ from the one before.
function classRows(tableIndex) {
    const rows = new Map();
    for (const {changes} of classTables.slice(0, tableIndex + 1)) {
        for (let i = 0; i < changes.length; i += 5)
            rows.set(changes[i], changes.slice(i + 1, i + 5));
    }
    return [...rows].filter(([, figures]) => figures.some(Boolean)).map(([row, figures]) => {
        const [name, module, context] = data.classes.names[row];
        const [count, bytes, freedCount, freedBytes] = figures;
        return {name, module: module || "", context: context || "", count, bytes, freedCount, freedBytes};
    });
}

function snapshotPicker(label, selected, onchange) {
    const picker = element("select", {onchange, "aria-label": label}, classTables.map(({snapshot}) =>
        element("option", `${snapshotName(snapshot)}, ${size(snapshot.bytes)}${snapshot.afterGc ? ", after a full GC" : ""}`)));
    picker.selectedIndex = selected;
    return picker;
}

const searchBox = oninput =>
    element("input", {type: "search", placeholder: "Search classes and modules", "aria-label": "Search", oninput});

function matching(rows, search) {
    const words = search.value.toLowerCase().split(/[\s*]+/);
    return rows.filter(row => words.every(word => `${row.name} ${row.module}`.toLowerCase().includes(word)));
}

function caveats(...snapshots) {
    const {total, summedUp} = data.classes;
    return element("div",
        [...new Set(snapshots.map(snapshot => snapshot.note))].filter(Boolean).map(text => warning(`Note: ${text}.`)),
        note(snapshots.every(snapshot => snapshot.afterGc)
                ? "Taken after a full collection, so garbage is not counted."
                : "Not taken after a full collection, so the figures include garbage that the GC has yet to free.",
            snapshots.some(snapshot => snapshot.isEstimate) && " The figures are estimates.",
            classTables.length < total && ` The page has room for ${classTables.length} of ${plural(total, "snapshot")}.`,
            summedUp > 0 && ` The ${count(summedUp)} smallest classes are summed up as \u201cother classes\u201d.`));
}

const nameColumns = [
    {key: "name", heading: "Class", style: "name"},
    {key: "module", heading: "Module", style: "text"},
];
const summed = (key, heading, format, more) => ({key, heading, format, hasTotal: true, ...more});

function classesView(section) {
    if (!classTables.length) return section.append(note("There is no snapshot with figures for its classes."));
    const table = new Table("bytes", 15), remarks = element("div");
    const picker = snapshotPicker("Snapshot", classTables.length - 1, update), search = searchBox(update);
    function update() {
        const {snapshot} = classTables[picker.selectedIndex];
        const rows = classRows(picker.selectedIndex);
        const hasContexts = new Set(rows.map(row => row.context).filter(Boolean)).size > 1;
        remarks.replaceChildren(caveats(snapshot));
        table.show([
            ...nameColumns,
            hasContexts && {key: "context", heading: "Load context", style: "text"},
            summed("count", "Objects", count),
            summed("bytes", "Size", size, {hasBar: true}),
            snapshot.hasFreed && summed("freedCount", "Freed objects", count),
            snapshot.hasFreed && summed("freedBytes", "Freed size", size),
        ].filter(Boolean), matching(rows, search));
    }
    section.append(remarks, element("div.controls", picker, search), table.element);
    update();
}

// Classes match by name and module, as in `heapdb diff`.
function diffRows(before, after) {
    const rows = new Map();
    for (const [side, index] of [["Before", before], ["After", after]]) {
        for (const {name, module, count, bytes} of classRows(index)) {
            const key = `${name}\n${module}`;
            if (!rows.has(key)) rows.set(key, {name, module, countBefore: 0, countAfter: 0, bytesBefore: 0, bytesAfter: 0});
            rows.get(key)[`count${side}`] += count;
            rows.get(key)[`bytes${side}`] += bytes;
        }
    }
    return [...rows.values()]
        .map(row => ({...row, countDelta: row.countAfter - row.countBefore, bytesDelta: row.bytesAfter - row.bytesBefore}))
        .filter(row => row.countDelta || row.bytesDelta);
}

function diffView(section) {
    if (classTables.length < 2) return section.append(note("A diff needs two snapshots."));
    const all = [...classTables.keys()], collected = all.filter(index => classTables[index].snapshot.afterGc);
    const preferred = collected.length > 1 ? collected : all;
    const table = new Table("bytesDelta", 15), remarks = element("div"), search = searchBox(update);
    const pickers = [snapshotPicker("Before", preferred[0], update), snapshotPicker("After", preferred[preferred.length - 1], update)];
    function update() {
        const indexes = pickers.map(picker => picker.selectedIndex);
        remarks.replaceChildren(caveats(...indexes.map(index => classTables[index].snapshot)));
        table.show([
            nameColumns[0],
            summed("countBefore", "Objects before", count),
            summed("countAfter", "Objects after", count),
            summed("countDelta", "Change", signed(count), {isDelta: true}),
            summed("bytesBefore", "Size before", size),
            summed("bytesAfter", "Size after", size),
            summed("bytesDelta", "Growth", signed(size), {isDelta: true, hasBar: true}),
        ], matching(diffRows(...indexes), search));
    }
    section.append(remarks, element("div.controls", pickers[0], "\u2192", pickers[1], search), table.element);
    update();
}
