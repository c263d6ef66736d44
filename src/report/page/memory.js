// The process's resident memory by part, stacked over time.

const memoryPoints = data.memory.snapshots.map(([time, id], index) => ({time: time - startTime, id, index}));
const partColour = part => `var(--part-${part.name.replace(" ", "-")})`;

function describeParts(point) {
    return [
        `@${point.id} at ${duration(point.time)}`,
        ...data.memory.parts.map(part => `${part.name}: ${size(part.bytes[point.index])}`).reverse(),
    ].join("\n");
}

// The bytes of the lowest `layers` parts. One that was not measured lies in "other".
function stackedBytes(point, layers) {
    return data.memory.parts.slice(0, layers).reduce((sum, part) => sum + (part.bytes[point.index] ?? 0), 0);
}

function drawParts(chart) {
    const {parts} = data.memory;
    const width = chart.clientWidth, height = 220;
    const top = Math.max(...memoryPoints.map(point => stackedBytes(point, parts.length)));
    const x = d3.scaleLinear([0, points[points.length - 1].time || 1], [64, width - 20]);
    const y = d3.scaleLinear([0, top * 1.05 || 1], [height - 22, 8]);
    chart.replaceChildren();
    const svg = d3.select(chart).append("svg").attr("width", width).attr("height", height);
    drawAxes(svg, x, y);
    parts.forEach((part, layer) => {
        const edge = layers => memoryPoints.map(point => `${x(point.time)},${y(stackedBytes(point, layers))}`);
        svg.append("polygon").attr("class", "part").style("fill", partColour(part))
            .attr("points", [...edge(layer + 1), ...edge(layer).reverse()].join(" "));
    });

    const rule = svg.append("path").attr("class", "rule");
    chart.onmousemove = event => {
        const time = x.invert(event.clientX - chart.getBoundingClientRect().left);
        const point = memoryPoints.reduce((a, b) => (Math.abs(b.time - time) < Math.abs(a.time - time) ? b : a));
        rule.attr("d", `M${x(point.time)},4V${y(0)}`);
        showTip(event, describeParts(point));
    };
    chart.onmouseleave = () => {
        rule.attr("d", null);
        hideTip();
    };
}

// It is also the chart's legend.
function partsTable() {
    const first = memoryPoints[0], last = memoryPoints[memoryPoints.length - 1];
    const rows = data.memory.parts.map(part => {
        const before = part.bytes[first.index], after = part.bytes[last.index];
        return {...part, before, after, change: before === null || after === null ? null : after - before};
    });
    const swatch = row => element("span.swatch", {style: `--colour: ${partColour(row)}`}, row.name);
    const changes = first !== last;
    /** @type {Table & {element?: HTMLElement}} */
    const table = new Table(changes ? "change" : "after", rows.length);
    table.show([
        {key: "name", heading: "Part", style: "name", cell: swatch},
        {key: "meaning", heading: "What it is", style: "text"},
        changes && {key: "before", heading: `At @${first.id}`, format: size, hasTotal: true},
        {key: "after", heading: `At @${last.id}`, format: size, hasTotal: true, hasBar: true},
        changes && {key: "change", heading: "Change", format: signed(size), isDelta: true,
            hasTotal: rows.every(row => row.change !== null)},
    ].filter(Boolean), rows);
    return table.element;
}

function memoryView(section) {
    if (!memoryPoints.length)
        return section.append(note("No snapshot has the parts of the process's memory. ", code("heapdb collect"), " measures them."));
    if (memoryPoints.length < data.memory.total)
        section.append(note(`Showing ${count(memoryPoints.length)} of ${plural(data.memory.total, "snapshot")}, evenly spread.`));
    if (hasCharts && memoryPoints.length > 1) {
        const chart = section.appendChild(element("div.chart"));
        drawParts(chart);
        addEventListener("resize", () => drawParts(chart));
    }
    section.append(partsTable());
}
