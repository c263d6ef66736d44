// The heap and the process over time.

const timelinePoints = data.timeline.points.map(([time, file, id, heap, process, freed, pause, afterGc, label = ""]) =>
    ({time: time - startTime, file, id, heap, process, freed, pause, afterGc, label}));

const timelineSeries = /** @type {const} */ ([
    {key: "heap", heading: "Objects on the heap"},
    {key: "process", heading: "Process memory"},
    {key: "freed", heading: "Freed"},
]).filter(({key}) => timelinePoints.some(point => point[key] !== null));

/** @param {typeof timelinePoints[0]} point */
function describePoint(point) {
    return [
        `${snapshotName(point)} at ${duration(point.time)}${point.afterGc ? ", after a full GC" : ""}`,
        ...timelineSeries.map(({key, heading}) => `${heading}: ${size(point[key])}`),
        `Pause: ${nanoseconds(point.pause)}`,
    ].join("\n");
}

/** @param {Plot} plot */
function drawLabels({svg, x, y}) {
    let free = 0;
    for (const {time, label} of timelinePoints.filter(point => point.label)) {
        const at = x(time) ?? 0, width = label.length * 7 + 8;
        const isAtEnd = at + width > x.range()[1];
        svg.append("path").attr("class", "rule").attr("d", `M${at},4V${y(0)}`);
        if ((isAtEnd ? at - width : at) < free) continue;
        svg.append("text").attr("class", "mark").attr("x", at + (isAtEnd ? -4 : 4)).attr("y", 12)
            .attr("text-anchor", isAtEnd ? "end" : "start").text(label);
        free = isAtEnd ? at : at + width;
    }
}

/** @param {number} width */
function timelineChart(width) {
    const points = timelinePoints;
    const top = d3.max(points, point => d3.max(timelineSeries, ({key}) => point[key])) ?? 0;
    return timeChart({label: "The heap and the process over time", width, top, points, describe: describePoint, draw(plot) {
        drawLabels(plot);
        for (const {key} of [...timelineSeries].reverse()) drawSeries(plot, points, key, key);
    }});
}

function timelineTable() {
    return table("timeline", [
        {key: "id", heading: "Snapshot", style: "name", cell: ({file, id, label}) => `${snapshotName({file, id})} ${label}`},
        figureColumn("time", "Time", duration),
        ...timelineSeries.map(({key, heading}) => figureColumn(key, heading, size)),
        figureColumn("pause", "Pause", nanoseconds),
    ], timelinePoints, {sort: "time"});
}

function summaryTiles() {
    if (!classTables.length) return [];
    const first = classTables[0].snapshot, last = classTables[classTables.length - 1].snapshot;
    const about = last.isEstimate ? "~" : "";
    /** @type {(name: string, value: string) => HTMLElement} */
    const tile = (name, value) => element("div.tile", name, element("b", value));
    return [
        tile(last.afterGc ? "Heap" : "Heap, with garbage", about + size(last.bytes)),
        tile("Objects", about + count(last.count)),
        first !== last && tile(`Heap since ${snapshotName({...first, label: ""})}`, signed(size)(last.bytes - first.bytes)),
        last.process !== null && tile("Process memory", size(last.process)),
        last.pause !== null && tile("Last pause", nanoseconds(last.pause)),
    ];
}

/** @param {HTMLElement} section */
function timelineView(section) {
    section.append(element("div.tiles", summaryTiles()));
    if (timelinePoints.length < 2)
        return section.append(note("A timeline needs two snapshots. ", command("record", "--interval"), " takes a series."));
    addLivePart(section, "timeline", width => [
        element("div.legend", timelineSeries.map(({key, heading}) => swatch(key, heading))),
        timelineChart(width),
        thinningNote(timelinePoints.length, data.timeline.total, "timeline", ...seriesOperands),
        data.timeline.mayLackLabels > 0 && noRoomFor("more labels", "list", ...files),
        fold("timeline.table", "As a table", timelineTable()),
    ]);
}
