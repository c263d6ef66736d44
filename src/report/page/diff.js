// The difference between two snapshots, as the table of `heapdb diff` has it.

const DIFF_FIGURES = ["countBefore", "countAfter", "countDelta", "bytesBefore", "bytesAfter", "bytesDelta"];

/**
 * Each class that is on either side, changed or not.
 * @param {number} before
 * @param {number} after
 * @param {boolean} hidesGarbage
 */
function diffRows(before, after, hidesGarbage) {
    /** @type {Map<number, Row>} */
    const rows = new Map();
    for (const [side, index] of Object.entries({Before: before, After: after})) {
        for (const found of classRows(index).filter(row => row.count > 0)) {
            const {name, module, isOthers, match} = found;
            /** @type {Row} */
            const row = rows.get(match) ?? {name, module, isOthers, countBefore: 0, countAfter: 0, bytesBefore: 0, bytesAfter: 0};
            row[`count${side}`] += hidesGarbage ? found.reachableCount : found.count;
            row[`bytes${side}`] += hidesGarbage ? found.reachableBytes : found.bytes;
            rows.set(match, row);
        }
    }
    return [...rows.values()].map(row =>
        ({...row, countDelta: row.countAfter - row.countBefore, bytesDelta: row.bytesAfter - row.bytesBefore}));
}

/** @type {(rows: Row[]) => Row} */
const unchangedRow = rows => ({
    name: `(${plural(rows.length, "unchanged class")})`,
    ...Object.fromEntries(DIFF_FIGURES.map(key => [key, d3.sum(rows, row => row[key])])),
});

/**
 * @param {Snapshot} before
 * @param {Snapshot} after
 * @param {boolean} hidesGarbage
 */
function diffRemark(before, after, hidesGarbage) {
    if (before.afterGc && after.afterGc) return "Both snapshots are after a full GC, so garbage is not included.";
    return hidesGarbage ? "Only what roots reach is compared; garbage is left out."
        : "Not both snapshots are after a full GC, so changes may be garbage.";
}

/**
 * Two full GCs at start-up would otherwise hide the hours of growth after them.
 * @type {(before: Snapshot, after: Snapshot) => Content}
 */
const shortSpanWarning = (before, after) => after.time - before.time < timeSpan / 2
    && warning(`These are the first and last snapshots after a full GC, and cover only ${duration(after.time - before.time)} of `,
        `${duration(timeSpan)}. Choose others to compare the ends, garbage included.`);

/**
 * @param {number} from
 * @param {number} to
 */
function diffTable(from, to) {
    const before = classTables[from].snapshot, after = classTables[to].snapshot;
    const hidesGarbage = Boolean(classTables[from].knowsGarbage && classTables[to].knowsGarbage);
    const words = ["diff", operandOf(before), operandOf(after)];
    const found = searchClasses("diff", diffRows(from, to, hidesGarbage), words);
    const isListed = (/** @type {Row} */ row) => found.isSearch || row.countDelta !== 0 || row.bytesDelta !== 0;
    const unchanged = found.rows.filter(row => !isListed(row));
    return [
        censusWarnings(before, after),
        before.isImported !== after.isImported && warning("Only one side is from a .gcdump. dotnet-gcdump leaves out outer classes, ",
            "so a nested class may show as both a rise and a fall."),
        !stateOf("diff.from") && !stateOf("diff.to") && shortSpanWarning(before, after),
        found.nothing || table("diff", [
            classColumn,
            summedColumn("countBefore", "Objects before", count),
            summedColumn("countAfter", "Objects after", count),
            summedColumn("countDelta", "Change", signed(count), {isDelta: true}),
            summedColumn("bytesBefore", "Size before", size),
            summedColumn("bytesAfter", "Size after", size),
            summedColumn("bytesDelta", "Growth", signed(size), {isDelta: true, hasBar: true}),
        ], found.rows.filter(isListed),
        {sort: "-bytesDelta", sums: [...(unchanged.length ? [unchangedRow(unchanged)] : []), ...found.others], total: found.total}),
        note(diffRemark(before, after, hidesGarbage), " As ", command(...words), "."),
        found.remarks,
    ];
}

/** @param {HTMLElement} section */
function diffView(section) {
    if (classTables.length < 2) return section.append(note("A diff needs two snapshots."));
    const all = [...classTables.keys()], collected = all.filter(index => classTables[index].snapshot.afterGc);
    const preferred = collected.length > 1 ? collected : all;
    const from = tablePicker("diff.from", "From", preferred[0]), to = tablePicker("diff.to", "To", preferred[preferred.length - 1]);
    section.append(element("div.controls", from.control, to.control, searchBox("diff.search", "Search classes and modules")));
    addLivePart(section, "diff", () => diffTable(from.chosen(), to.chosen()));
}
