// Who allocated what: a flame graph, and the ranking of `heapdb allocs --by method`.

const flameFrames = readFrames(data.allocations?.frames ?? [], "All allocations");
// Without --recording, a file of several would give the latest, which may be of another process.
const allocsWords = ["allocs", data.allocations?.file ?? "", "--recording", data.allocations?.recording ?? 0];

/** @type {(bytes: number) => number} */
const allocatedShare = bytes => bytes / (flameFrames[0].bytes || 1);

/** @type {TreeLook} */
const flameLook = {
    section: "allocations",
    levels: 32,
    edge: "bottom",
    smallOnes: () => "smaller frame",
    colour(frame) {
        if (stateOf("allocations.search")) return searchFilter("allocations.search")(frame.name) ? "var(--match)" : "var(--plain-frame)";
        return frame.isClass ? "hsl(214 68% 80%)" : `hsl(${14 + (hashOf(frame.name) % 34)} 90% 75%)`;
    },
    describe: frame => `${frame.name}\n${size(frame.bytes)}, ${percent(allocatedShare(frame.bytes))} of all\n`
        + (frame.isClass ? plural(frame.count, "object") : `own: ${size(frame.own)}`),
};

/** @param {Frame} focus */
function calleesTable(focus) {
    const rest = smallOnes(flameLook, focus, focus.children);
    const restCount = focus.count - d3.sum(focus.children, frame => frame.count);
    const withShare = (/** @type {Row} */ row) => ({...row, share: allocatedShare(row.bytes)});
    return table("allocations", [
        frameColumns("allocations", "Calls or allocates")[0],
        summedColumn("count", "Objects", count),
        summedColumn("bytes", "Allocated", size, {hasBar: true}),
        figureColumn("own", "Own", size),
        figureColumn("share", "Share", percent),
    ], focus.children.map(frame => withShare({...frame, frame})),
    {sort: "-bytes", pageSize: 6, sums: rest.bytes > 0 ? [withShare({...rest, count: restCount})] : [], total: "Total"});
}

/**
 * Zooms to the method's largest frame, if the graph has one.
 * @param {string} name
 */
function methodButton(name) {
    const [largest] = flameFrames.filter(frame => frame.name === name && !frame.isClass).sort(orderOf("-bytes"));
    return largest ? zoomButton("allocations", largest, name) : name;
}

/** @param {NonNullable<PageData["allocations"]>} allocations */
function allocationRankings({methods, totals}) {
    const search = stateOf("allocations.search"), matches = searchFilter("allocations.search");
    const methodRows = methods.rows.map(([name, own, bytes]) => ({name: textAt(name), own, bytes})).filter(row => matches(row.name));
    const classes = totals.rows.map(([name, , count, bytes]) => ({name: textAt(name) || "(unknown)", count, bytes})).filter(row => matches(row.name));
    const restBytes = (/** @type {Row[]} */ rows, /** @type {string} */ key) => flameFrames[0].bytes - d3.sum(rows, row => row[key]);
    const nothing = (/** @type {string} */ noun) => element("p.empty", `No ${noun} on this page matches \u201c${search}\u201d.`);
    return [
        element("h3", "Methods"),
        !methodRows.length ? nothing("method") : table("allocations.methods", [
            {key: "name", heading: "Method", style: "name", cell: row => methodButton(row.name)},
            summedColumn("own", "Own", size, {hasBar: true}),
            figureColumn("bytes", "With its calls", size),
        ], methodRows, {sort: "-own", pageSize: 8, total: search ? "Total of those that match" : "Total",
            sums: methods.leftOut && !search ? [{name: "(other methods)", own: restBytes(methodRows, "own")}] : []}),
        methods.leftOut > 0 && noRoomFor(plural(methods.leftOut, "smaller method"), ...allocsWords, "--by", "method", "--top", 0),
        element("h3", "Classes"),
        !classes.length ? nothing("class") : table("allocations.classes", [
            classColumn,
            figureColumn("count", "Objects", count),
            summedColumn("bytes", "Allocated", size, {hasBar: true}),
        ], classes, {sort: "-bytes", pageSize: 8, total: search ? "Total of those that match" : "Total",
            sums: totals.leftOut && !search ? [{name: "(other classes)", bytes: restBytes(classes, "bytes")}] : []}),
        totals.leftOut > 0 && noRoomFor(plural(totals.leftOut, "smaller class"), ...allocsWords, "--by", "class", "--top", 0),
    ];
}

/** @type {(lines: Shared[]) => Content} */
const printedWarnings = lines => lines.map(line => warning(`Warning: ${textAt(line)}.`));

/** @type {(allocations: NonNullable<PageData["allocations"]>) => Content} */
const allocationCaveats = ({accuracy, losses, skews}) => [note(`Garbage is included. ${accuracy}`), printedWarnings([...losses, ...skews])];

const noAllocations = () => note("This recording has no samples of allocations. ",
    command("record", "--alloc"), " takes about one for each 100 KB that the program allocates.");

/** @param {HTMLElement} section */
function allocationsView(section) {
    const {allocations} = data;
    if (!allocations) return section.append(noAllocations());
    section.append(...nodesOf([
        note("Bytes allocated by each call stack, as ", command(...allocsWords, "--by", "stack"), " has them. ",
            "Callers are below, and classes are blue. A method's own bytes are those that it allocates itself. Click a frame to zoom."),
        allocationCaveats(allocations),
        element("div.controls", searchBox("allocations.search", "Search methods and classes")),
    ]));
    addLivePart(section, "allocations", width => {
        const focus = zoomedFrame(flameFrames, "allocations");
        return [
            focus.bytes > 0 && frameChart(flameLook, focus, width),
            crumbs("allocations", focus),
            !focus.isClass && calleesTable(focus),
            focus.children.length < focus.childCount
                && noRoomFor("the smallest frames, which are summed up", ...allocsWords, "--by", "stack", "--top", 0),
            allocationRankings(allocations),
        ];
    });
}
