// The process's resident memory by part, stacked over time.

const memoryPoints = data.memory.snapshots.map(([place, time, file, id], index) => ({time: time - startTime, place, file, id, index}));

/** @typedef {typeof memoryPoints[0]} MemoryPoint */

/** @type {(name: string) => string} */
const partColour = name => `part-${name.replace(" ", "-")}`;

/** @param {MemoryPoint} point */
function describeParts(point) {
    return [
        `${snapshotName(point)} at ${duration(point.time)}`,
        ...data.memory.parts.map(part => `${part.name}: ${size(part.bytes[point.index])}`).reverse(),
    ].join("\n");
}

/**
 * The bytes of the lowest parts. One that was not measured lies in "other".
 * @type {(point: MemoryPoint, layers: number) => number}
 */
const stackedBytes = (point, layers) => d3.sum(data.memory.parts.slice(0, layers), part => part.bytes[point.index]);

/** @param {number} width */
function partsChart(width) {
    const {parts} = data.memory, points = memoryPoints;
    const top = Math.max(...points.map(point => stackedBytes(point, parts.length)));
    return timeChart({label: "The parts of the memory over time", width, top, points, describe: describeParts, draw({svg, x, y}) {
        const edge = (/** @type {number} */ layers) => points.map(point => `${x(point.time)},${y(stackedBytes(point, layers))}`);
        parts.forEach((part, layer) => svg.append("polygon").attr("class", "part")
            .style("fill", `var(--${partColour(part.name)})`)
            .attr("points", [...edge(layer + 1), ...edge(layer).reverse()].join(" ")));
    }});
}

/**
 * It is also the chart's legend.
 * @param {MemoryPoint} first
 * @param {MemoryPoint} last
 */
function partsTable(first, last) {
    const rows = data.memory.parts.map(({name, meaning, bytes}) => {
        const before = bytes[first.index], after = bytes[last.index];
        return {name, meaning, before, after, change: difference(before, after)};
    });
    const hasTwo = memoryPoints.length > 1;
    return table("memory", [
        {key: "name", heading: "Part", style: "name", cell: row => swatch(partColour(row.name), row.name)},
        {key: "meaning", heading: "What it is", style: "text"},
        hasTwo && summedColumn("before", `At ${snapshotName(first)}`, size),
        summedColumn("after", `At ${snapshotName(last)}`, size, {hasBar: true}),
        hasTwo && summedColumn("change", "Change", signed(size), {isDelta: true}),
    ], rows, {sort: hasTwo ? "-change" : "-after", total: "Working set"});
}

/** @param {HTMLElement} section */
function memoryView(section) {
    if (!memoryPoints.length)
        return section.append(note("No snapshot has the parts of the process's memory. ", command("collect"), " measures them."));
    const options = memoryPoints.map(point => ({value: snapshotKey(point), text: `${duration(point.time)}: ${snapshotName(point)}`}));
    const from = picker("memory.from", "From", options, 0), to = picker("memory.to", "To", options, options.length - 1);
    if (memoryPoints.length > 1) {
        addLivePart(section, "memory", width =>
            [partsChart(width), thinningNote(memoryPoints.length, data.memory.total, "memory", ...seriesOperands)]);
        section.append(element("div.controls", from.control, to.control));
    }
    addLivePart(section, "memory", () => partsTable(memoryPoints[from.chosen()], memoryPoints[to.chosen()]));
}
