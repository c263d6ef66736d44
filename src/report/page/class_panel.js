// All about one class: its history, who holds it, and where it was allocated.
// Classes of one name count together, as they do for `--class`.

/**
 * @param {string} name
 * @param {number} width
 */
function historyPart(name, width) {
    const points = classHistory(name), words = ["timeline", ...seriesOperands, "--class", name];
    const thinning = thinningNote(classTables.length, data.classes.total, ...words);
    if (!points && data.classes.summedUp) return noRoomFor("the figures of the smallest classes", ...words);
    if (!points) return [note("No snapshot on this page has an object of this class."), thinning];
    const last = points[points.length - 1], hasSeries = points.length > 1;
    const showsGarbage = points.some(point => point.garbageBytes > 0), showsFreed = points.some(point => point.snapshot.hasFreed);
    const figures = table("class.history", [
        {key: "time", heading: "Snapshot", style: "name", cell: point => `${snapshotName(point.snapshot)}, at ${duration(point.time)}`},
        figureColumn("count", "Objects", count),
        figureColumn("bytes", "Size", size, {hasBar: true}),
        showsGarbage && figureColumn("reachableBytes", "Reachable", size),
        showsFreed && figureColumn("freedBytes", "Freed size", size),
    ], points.map(point => (point.snapshot.hasFreed ? point : {...point, freedBytes: null})), {sort: "time", pageSize: 16});
    const describe = (/** @type {typeof last} */ point) => `${plural(point.count, "object")}, ${size(point.bytes)} in ${snapshotName(point.snapshot)}`
        + (point.garbageBytes > 0 ? `; ${size(point.reachableBytes)} of that is reachable` : "");
    const draw = (/** @type {Plot} */ plot) => {
        drawSeries(plot, points, "bytes", showsGarbage ? "process" : "heap");
        if (showsGarbage) drawSeries(plot, points, "reachableBytes", "heap");
    };
    return [
        element("p", `${describe(last)}.`),
        last.snapshot.isEstimate > 0 && note("The figures are estimates."),
        hasSeries && [
            showsGarbage && element("div.legend", swatch("heap", "Reachable"), swatch("process", "With garbage")),
            timeChart({label: "The size of the class over time", width, top: Math.max(...points.map(point => point.bytes)), points, describe, draw}),
            fold("class.table", "As a table", [figures, note("As ", command(...words), ".")]),
        ],
        thinning,
    ];
}

/**
 * @param {PathGroup} group
 * @param {number} index
 * @param {number} allBytes
 */
function holderCard([objects, bytes, path, fullPath, birthplace], index, allBytes) {
    const lines = pathLines(path), key = `class.path${index + 1}`;
    const brief = (/** @type {PathLine} */ line) => pathLine(line).slice(0, 2);
    // Paths from one owner often differ only at their end, so the summary has that too.
    const gist = [brief(lines[0]), lines.length > 3 && " \u203a \u2026", lines.slice(1).slice(-2).map(line => [" \u203a ", brief(line)])];
    return element("div.group.share", {style: `--share: ${percent(bytes / (allBytes || 1))}`}, fold(key,
        [element("code", gist), element("span.figure", `${plural(objects, "object")}, ${size(bytes)}`)],
        [pathList(path), printedLines(birthplace.map(textAt), []), fold(`${key}.steps`, "Every step from the root", pathList(fullPath))],
        index === 0));
}

/** @param {string} name */
function holdersPart(name) {
    if (!data.holders || !data.retained) return note("Holders need a full snapshot: ", command("collect", "--full"), ".");
    const {snapshot} = data.retained, words = ["paths", operandOf(snapshot), "--class", name];
    const found = data.holders.classes.find(([other]) => textAt(other) === name);
    if (!found) {
        const isAbsent = !data.holders.leftOut || classHistory(name)?.some(point => point.snapshot.place === snapshot.place && !point.count);
        return isAbsent ? note(`${snapshotName(snapshot)} has no object of this class.`) : noRoomFor("the holders of this class", ...words);
    }
    const [, objects, bytes, groups, remarks] = found;
    const restCount = objects - d3.sum(groups, group => group[0]), restBytes = bytes - d3.sum(groups, group => group[1]);
    return [
        note(`${plural(objects, "object")}, ${size(bytes)} in ${snapshotName(snapshot)}, each on its shortest path from a root. `,
            command(...words), " adds the other roots that reach them."),
        heapWarnings(snapshot),
        groups.map((group, index) => holderCard(group, index, bytes)),
        restCount > 0 && noRoomFor(`${plural(restCount, "object")}, ${size(restBytes)}, in other groups`, ...words, "--top", 0),
        remarks.map(textAt).filter(Boolean).map(text => element("p.note.remark", text)),
    ];
}

/**
 * @param {string} id
 * @param {string} name
 * @param {Sites} lists
 * @param {(string | number)[]} words Of the command that shows them.
 * @param {string} ifNone
 */
function sitesTable(id, name, {totals, sites}, words, ifNone) {
    const rowsOf = (/** @type {SiteList} */ list) => list.rows.filter(row => (textAt(row[0]) || "(unknown)") === name)
        .map(([, method, count, bytes, samples, age, line]) => ({method: textAt(method) || "(unknown)", count, bytes, samples, age, line: textAt(line)}));
    const [total] = rowsOf(totals), rows = rowsOf(sites), all = [...words, "--class", name, "--top", 0];
    if (!total) return totals.leftOut ? noRoomFor("the classes that were allocated least", ...all) : note(ifNone);
    const less = (/** @type {"count" | "bytes" | "samples"} */ key) => (total[key] ?? 0) - d3.sum(rows, row => row[key]);
    const rest = {method: "(other methods)", count: less("count"), bytes: less("bytes"), samples: less("samples")};
    const areLive = total.samples !== undefined;
    return [
        table(id, [
            {key: "method", heading: "Method", style: "name"},
            rows.some(row => row.line) && {key: "line", heading: "Nearest line", style: "text"},
            summedColumn("count", "Objects", count),
            summedColumn("bytes", "Size", size, {hasBar: true}),
            areLive && summedColumn("samples", "Samples", count),
            areLive && figureColumn("age", "Age", nanoseconds),
        ], rows, {sort: "-bytes", pageSize: 6, sums: rest.bytes > 0 ? [rest] : [], total: "Total"}),
        rest.bytes > 0 && noRoomFor("the other methods", ...all),
    ];
}

/** @param {string} name */
function allocationParts(name) {
    const {allocations} = data;
    if (!allocations) return [element("h3", "Where it was allocated"), noAllocations()];
    const {survivors, isEstimate} = allocations;
    return [
        survivors && element("div.survivors",
            element("h3", `Where its survivors in ${snapshotName(survivors.snapshot)} were allocated`),
            note("Estimated from samples of the objects that were made while recording. A row of 100 samples is good to about 20%."),
            printedWarnings(allocations.skews),
            !survivors.snapshot.hasAllRoots && !survivors.snapshot.afterGc
                && warning("The snapshot lacks some roots, and what only they hold is left out; --gc has all."),
            sitesTable("class.survivors", name, survivors, ["allocs", operandOf(survivors.snapshot), "--live"], "No sample fell on a survivor of this class.")),
        element("div.sites",
            element("h3", "Where it was allocated"),
            allocationCaveats(allocations),
            sitesTable("class.sites", name, allocations, allocsWords,
                isEstimate ? "No sample fell on this class." : "No allocation of this class was seen.")),
    ];
}

/**
 * A dialog gives the focus back to the link that opened it, unless a URL did or the link was redrawn.
 * @param {HTMLDialogElement} panel
 * @param {string} name
 */
function closePanel(panel, name) {
    if (!panel.open) return;
    panel.close();
    if (document.activeElement?.closest("main")) return;
    const section = currentSection();
    (focusablesIn(section).find(link => link.dataset.key === `class ${name}`) ?? section).focus({preventScroll: true});
}

function addClassPanel() {
    const close = () => showClass(null);
    const title = element("h2", {id: "class-name", tabindex: -1}), content = element("div"), body = element("div.body", {tabindex: -1}, content);
    const panel = /** @type {HTMLDialogElement} */ (element("dialog", {id: "class", "aria-labelledby": "class-name"},
        element("header", title, element("button.more", {onclick: close}, "Close")), body));
    panel.addEventListener("close", () => !panel.open && close());
    panel.addEventListener("cancel", close);
    panel.addEventListener("click", event => event.target === panel && close());
    document.body.append(panel);
    follow("class", () => {
        const name = stateOf("class"), isNew = !panel.open || name !== title.textContent;
        if (!name) return closePanel(panel, title.textContent ?? "");
        title.textContent = name;
        if (!panel.open) panel.showModal();
        const modules = new Set(data.classes.names.filter(row => textAt(row[0]) === name).map(row => textAt(row[1])));
        redraw(content, [
            modules.size > 0 && note([...modules].filter(Boolean).slice(0, 10).join(", ")),
            element("div.history", element("h3", "History"), historyPart(name, content.clientWidth)),
            element("div.holders", element("h3", "Who holds it"), holdersPart(name)),
            allocationParts(name),
        ]);
        if (!isNew) return;
        body.scrollTop = 0;
        title.focus();
    });
}
