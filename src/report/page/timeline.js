// The heap and the process over time.

const points = data.timeline.points.map(([time, id, heap, process, freed, paused, afterGc, label]) =>
    ({time: time - startTime, id, heap, process, freed, paused, afterGc, label}));

const timelineSeries = [
    {key: "heap", heading: "Objects on the heap"},
    {key: "process", heading: "Process memory"},
    {key: "freed", heading: "Freed"},
].filter(({key}) => points.some(point => point[key] !== null));

function describePoint(point) {
    return [
        `@${point.id} ${point.label || ""} at ${duration(point.time)}${point.afterGc ? ", after a full GC" : ""}`,
        ...timelineSeries.map(({key, heading}) => `${heading}: ${size(point[key])}`),
        `Pause: ${pause(point.paused)}`,
    ].join("\n");
}

// Round numbers of a unit, such as MiB or minutes, and not of bytes or milliseconds.
function ticksIn(units, top, wanted) {
    const unit = units.filter(candidate => candidate * 2 <= top).pop() || 1;
    return d3.ticks(0, top / unit, wanted).map(tick => tick * unit);
}

function drawAxes(svg, x, y) {
    const [left, right] = x.range();
    const sizes = ticksIn([2 ** 10, 2 ** 20, 2 ** 30, 2 ** 40], y.domain()[1], 4);
    const times = ticksIn([1e3, 60e3, 3600e3, 86400e3], x.domain()[1], (right - left) / 120);
    svg.append("g").attr("class", "axis").attr("transform", `translate(${left},0)`)
        .call(d3.axisLeft(y).tickValues(sizes).tickFormat(size).tickSize(left - right).tickPadding(8));
    svg.append("g").attr("class", "axis").attr("transform", `translate(0,${y(0)})`)
        .call(d3.axisBottom(x).tickValues(times).tickFormat(duration));
}

function drawSeries(svg, x, y, key) {
    const known = points.filter(point => point[key] !== null);
    const colour = `var(--${key})`;
    const area = d3.area().x(point => x(point.time)).y0(y(0)).y1(point => y(point[key]));
    const path = shape => svg.append("path").attr("class", key).attr("d", shape);
    if (key === "freed") {
        path(known.map(point => `M${x(point.time)},${y(0)}V${y(point.freed)}`).join(""))
            .style("stroke", colour).style("stroke-width", known.length > 200 ? 1 : 3).style("opacity", 0.7);
        return;
    }
    if (key === "heap") path(area(known)).style("fill", colour).style("opacity", 0.1);
    path(area.lineY1()(known)).style("fill", "none").style("stroke", colour).style("stroke-width", 2);
    if (known.length > 100) return;
    svg.append("g").style("fill", colour).selectAll("circle").data(known).enter().append("circle")
        .attr("cx", point => x(point.time)).attr("cy", point => y(point[key])).attr("r", 3);
}

function drawLabels(svg, x, y) {
    let free = 0;
    for (const point of points.filter(point => point.label)) {
        const at = x(point.time), width = point.label.length * 7 + 8;
        const isAtEnd = at + width > x.range()[1];
        svg.append("path").attr("class", "rule").attr("d", `M${at},4V${y(0)}`);
        if ((isAtEnd ? at - width : at) < free) continue;
        svg.append("text").attr("class", "mark").attr("x", at + (isAtEnd ? -4 : 4)).attr("y", 12)
            .attr("text-anchor", isAtEnd ? "end" : "start").text(point.label);
        free = isAtEnd ? at : at + width;
    }
}

function drawTimeline(chart) {
    const width = chart.clientWidth, height = 200;
    const top = d3.max(points, point => Math.max(point.heap, point.process, point.freed));
    const x = d3.scaleLinear([0, points[points.length - 1].time || 1], [64, width - 20]);
    const y = d3.scaleLinear([0, top * 1.05 || 1], [height - 22, 16]);
    chart.replaceChildren();
    const svg = d3.select(chart).append("svg").attr("width", width).attr("height", height);
    drawAxes(svg, x, y);
    drawLabels(svg, x, y);
    for (const {key} of [...timelineSeries].reverse()) drawSeries(svg, x, y, key);

    const rule = svg.append("path").attr("class", "rule");
    chart.onmousemove = event => {
        const time = x.invert(event.clientX - chart.getBoundingClientRect().left);
        const point = points.reduce((a, b) => (Math.abs(b.time - time) < Math.abs(a.time - time) ? b : a));
        rule.attr("d", `M${x(point.time)},4V${y(0)}`);
        showTip(event, describePoint(point));
    };
    chart.onmouseleave = () => {
        rule.attr("d", null);
        hideTip();
    };
}

function timelineTable() {
    const table = new Table("time", 15);
    table.isAscending = true;
    table.show([
        {key: "id", heading: "Snapshot", style: "name", cell: point => `@${point.id} ${point.label || ""}`},
        {key: "time", heading: "Time", format: duration},
        ...timelineSeries.map(series => ({...series, format: size})),
        {key: "paused", heading: "Pause", format: pause},
    ], [...points]);
    return table.element;
}

function timelineView(section) {
    if (points.length < 2) return section.append(note("A timeline needs two snapshots. ", code("heapdb record --interval"), " takes a series."));
    if (points.length < data.timeline.total)
        section.append(note(`Showing ${count(points.length)} of ${plural(data.timeline.total, "snapshot")}, evenly spread.`));
    if (!hasCharts) return section.append(timelineTable());
    const chart = element("div.chart");
    section.prepend(element("div.legend", timelineSeries.map(({key, heading}) =>
        element("span", {style: `--colour: var(--${key})`}, heading))));
    section.append(chart, element("details", element("summary.note", "As a table"), timelineTable()));
    drawTimeline(chart);
    addEventListener("resize", () => drawTimeline(chart));
}
