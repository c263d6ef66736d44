// Elements, units and tables. Text from a recording only ever becomes text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const hasCharts = typeof d3 !== "undefined";

// element("td.name", {title: "..."}, children...); the attributes are optional.
function element(selector, ...children) {
    const [tag, ...classes] = selector.split(".");
    const made = document.createElement(tag);
    if (classes.length) made.className = classes.join(" ");
    if (children[0] && children[0].constructor === Object) {
        for (const [key, value] of Object.entries(children.shift())) {
            if (key.startsWith("on")) made[key] = value;
            else if (value !== null) made.setAttribute(key, value);
        }
    }
    made.append(...children.flat().filter(child => child !== null && child !== false));
    return made;
}

const note = (...text) => element("p.note", ...text);
const warning = (...text) => element("p.warning", ...text);
const code = text => element("code", text);
const measured = format => value => (value === null ? "\u2013" : format(value));

function scaled(value, step, units) {
    let unit = 0;
    for (; Math.abs(value) >= step && unit < units.length - 1; unit++) value /= step;
    return `${value.toFixed(unit && Math.abs(value) < 100 ? 1 : 0)} ${units[unit]}`;
}

const count = measured(value => value.toLocaleString("en-US"));
const size = measured(bytes => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]));
const pause = measured(ns => scaled(ns, 1000, ["ns", "\u00b5s", "ms", "s"]));
const signed = format => value => (value > 0 ? "+" : "") + format(value);
const percent = part => `${(part * 100).toFixed(1)}%`;
const utc = ms => `${new Date(ms).toISOString().slice(0, 19).replace("T", " ")} UTC`;
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

function duration(ms) {
    const units = [[86400e3, "d"], [3600e3, "h"], [60e3, "min"], [1e3, "s"]];
    const [length, unit] = units.find(([length]) => ms >= 2 * length) || units[3];
    return `${+(ms / length).toFixed(ms < 2e3 ? 3 : 1)} ${unit}`;
}

const startTime = data.timeline.points[0][0];

function snapshotName(snapshot) {
    const label = snapshot.label ? ` ${snapshot.label}` : "";
    return `${snapshot.file || ""}@${snapshot.id}${label}, at ${duration(snapshot.time - startTime)}`;
}

// Namespaces take most of a narrow frame's room.
const shortName = (name, parts) =>
    name.replace(/[\w+]+(\.[\w+]+)+/g, dotted => dotted.split(".").slice(-parts).join("."));

const tip = element("div.tip", {hidden: ""});

function showTip(event, text) {
    tip.textContent = text;
    tip.hidden = false;
    tip.style.left = "0";
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
}

function hideTip() {
    tip.hidden = true;
}

// A column has a `key`, a `heading`, and a `format` if it holds numbers. It may have a `style`, a
// `cell` function, `isDelta`, `hasBar` or `hasTotal`. Rows come a page at a time.
class Table {
    constructor(sortKey, pageSize) {
        Object.assign(this, {sortKey, pageSize, isAscending: false, element: element("div.scroll")});
    }

    show(columns, rows) {
        Object.assign(this, {columns, rows, limit: this.pageSize});
        this.draw();
    }

    sortBy(column) {
        this.isAscending = column.key === this.sortKey ? !this.isAscending : !column.format;
        this.sortKey = column.key;
        this.draw();
    }

    heading(column) {
        const order = this.isAscending ? "ascending" : "descending";
        return element(`th.${column.style || "number"}`,
            {"aria-sort": column.key === this.sortKey ? order : null},
            element("button.link", {onclick: () => this.sortBy(column)}, column.heading));
    }

    cell(column, row, largest) {
        const value = row[column.key];
        if (column.cell) return element(`td.${column.style}`, column.cell(row));
        if (!column.format) return element(`td.${column.style}`, value);
        const cell = element("td", {title: value}, column.format(value));
        if (column.isDelta && value) cell.classList.add(value > 0 ? "grew" : "shrank");
        if (column.hasBar && largest) {
            cell.classList.add("share");
            cell.style.setProperty("--share", percent(Math.abs(value) / largest));
        }
        return cell;
    }

    totals() {
        const {columns, rows} = this;
        const sums = {};
        for (const {key} of columns.filter(column => column.hasTotal))
            sums[key] = rows.reduce((sum, row) => sum + row[key], 0);
        if (!Object.keys(sums).length) return null;
        return element("tfoot", element("tr", columns.map((column, index) =>
            column.hasTotal ? this.cell(column, sums)
                            : element("td.name", index ? null : `Total of ${plural(rows.length, "row")}`))));
    }

    draw() {
        const {columns, rows, sortKey: key} = this;
        const direction = this.isAscending ? 1 : -1;
        rows.sort((a, b) => direction * ((a[key] > b[key]) - (a[key] < b[key])));
        const barred = columns.find(column => column.hasBar);
        const largest = barred && rows.reduce((most, row) => Math.max(most, Math.abs(row[barred.key])), 0);
        const hidden = rows.length - this.limit;
        const showMore = () => {
            this.limit *= 5;
            this.draw();
        };
        this.element.replaceChildren(
            element("table",
                element("thead", element("tr", columns.map(column => this.heading(column)))),
                element("tbody", rows.slice(0, this.limit).map(row =>
                    element("tr", columns.map(column => this.cell(column, row, largest))))),
                this.totals()),
            hidden > 0 ? element("button.more", {onclick: showMore}, `Show more (${count(hidden)} left)`) : "");
    }
}
