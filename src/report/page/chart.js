// Charts of bytes over time.

/** @typedef {d3.Selection<SVGSVGElement, unknown, null, undefined>} Svg */
/** @typedef {{svg: Svg, x: d3.ScaleLinear<number, number>, y: d3.ScaleLinear<number, number>}} Plot */

/**
 * Round numbers of a unit, such as MiB or minutes, and not of bytes or milliseconds.
 * @param {number[]} units
 * @param {number} top
 * @param {number} wanted
 */
function ticksIn(units, top, wanted) {
    const unit = units.filter(candidate => candidate * 1.5 <= top).pop() ?? 1;
    return d3.ticks(0, top / unit, wanted).map(tick => tick * unit).filter(tick => unit > 1 || Number.isInteger(tick));
}

/** @param {Plot} plot */
function drawAxes({svg, x, y}) {
    const [left, right] = x.range();
    const sizes = ticksIn([2 ** 10, 2 ** 20, 2 ** 30, 2 ** 40], y.domain()[1], 4);
    const times = ticksIn([1e3, 60e3, 3600e3, 86400e3], x.domain()[1], (right - left) / 120);
    svg.append("g").attr("class", "axis").attr("transform", `translate(${left},0)`)
        .call(d3.axisLeft(y).tickValues(sizes).tickFormat(bytes => size(+bytes)).tickSize(left - right).tickPadding(8));
    svg.append("g").attr("class", "axis").attr("transform", `translate(0,${y(0)})`)
        .call(d3.axisBottom(x).tickValues(times).tickFormat(ms => duration(+ms)));
}

/**
 * @template {{time: number}} Point
 * @param {object} chart
 * @param {string} chart.label For those who cannot see it.
 * @param {number} chart.width
 * @param {number} chart.top The most bytes.
 * @param {Point[]} chart.points
 * @param {(point: Point) => string} chart.describe For the point under the mouse.
 * @param {(plot: Plot) => void} chart.draw
 */
function timeChart({label, width, top, points, describe, draw}) {
    const height = 200, host = element("div.chart", {role: "img", "aria-label": label});
    const x = d3.scaleLinear([0, timeSpan || 1], [64, width - 28]);
    const y = d3.scaleLinear([0, top * 1.05 || 1], [height - 22, 18]);
    const svg = d3.select(host).append("svg").attr("width", width).attr("height", height);
    drawAxes({svg, x, y});
    draw({svg, x, y});
    const rule = svg.append("path").attr("class", "rule");
    host.onmousemove = event => {
        const time = x.invert(event.clientX - host.getBoundingClientRect().left);
        const point = points.reduce((a, b) => (Math.abs(b.time - time) < Math.abs(a.time - time) ? b : a));
        rule.attr("d", `M${x(point.time)},4V${y(0)}`);
        showTip(event, describe(point));
    };
    host.onmouseleave = () => {
        rule.attr("d", null);
        hideTip();
    };
    return host;
}

/**
 * @param {Plot} plot
 * @param {Row[]} points
 * @param {string} key Of the points' bytes.
 * @param {"heap" | "process" | "freed"} look
 */
function drawSeries({svg, x, y}, points, key, look) {
    const spots = points.filter(point => point[key] !== null)
        .map(point => /** @type {[number, number]} */ ([x(point.time), y(point[key])]));
    const series = svg.append("g").attr("class", `series ${look}`);
    if (look === "freed") {
        series.append("path").attr("class", "line").attr("d", spots.map(([at, top]) => `M${at},${y(0)}V${top}`).join(""));
        return;
    }
    if (look === "heap") series.append("path").attr("class", "area").attr("d", d3.area().y0(y(0) ?? 0)(spots) ?? "");
    series.append("path").attr("class", "line").attr("d", d3.line()(spots) ?? "");
    for (const [at, top] of spots.length > 100 ? [] : spots)
        series.append("circle").attr("cx", at).attr("cy", top).attr("r", 3);
}

/** @type {(colour: string, name: string) => HTMLElement} */
const swatch = (colour, name) => element("span.swatch", {style: `--colour: var(--${colour})`}, name);
