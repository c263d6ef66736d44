// Tables that sort, and come a page at a time.

/** @typedef {Record<string, any>} Row */

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} heading Without one, it cannot be sorted by.
 * @property {Format} [format] For numbers.
 * @property {"name" | "text" | "action"} [style] For all else.
 * @property {(row: Row) => Content} [cell]
 * @property {boolean} [isDelta]
 * @property {boolean} [hasBar]
 * @property {boolean} [hasTotal]
 */

/**
 * @typedef {object} TableOptions
 * @property {string} sort The default: a column's key, after "-" for the largest first.
 * @property {number} [pageSize]
 * @property {Row[]} [sums] Rows that stand for several. They come last, and count in the totals.
 * @property {string} [total] What to call the totals.
 */

/** @type {(key: string, heading: string, format: Format, more?: Partial<Column>) => Column} */
const figureColumn = (key, heading, format, more) => ({key, heading, format, ...more});
/** @type {typeof figureColumn} */
const summedColumn = (key, heading, format, more) => figureColumn(key, heading, format, {hasTotal: true, ...more});

/**
 * @param {Column} column
 * @param {Row} row
 * @param {number} [largest] Of the column, for its bars.
 */
function tableCell(column, row, largest) {
    const value = row[column.key] ?? null;
    if (!column.format) return element(`td.${column.style}`, column.cell && !row.isSum ? column.cell(row) : value);
    const cell = element("td", {title: value}, column.format(value));
    if (column.isDelta && value) cell.classList.add(value > 0 ? "grew" : "shrank");
    if (column.hasBar && largest && value) {
        cell.classList.add("share");
        cell.style.setProperty("--share", percent(Math.min(1, Math.abs(value) / largest)));
    }
    return cell;
}

/**
 * @param {string} id
 * @param {Column} column
 * @param {string} sort
 */
function tableHeading(id, column, sort) {
    const up = column.key, down = `-${column.key}`;
    const next = sort === up || (sort !== down && column.format) ? down : up;
    const order = sort === up ? "ascending" : sort === down ? "descending" : null;
    const onclick = () => changeView({[`${id}.sort`]: next});
    return element(`th.${column.style ?? "number"}`, {scope: "col", "aria-sort": order},
        column.heading && element("button.link", {onclick, "data-key": `${id} ${up}`}, column.heading));
}

/**
 * @param {Column[]} columns
 * @param {Row[]} rows
 * @param {string} name
 */
function totalsRow(columns, rows, name) {
    /** @type {Row} */
    const totals = {isSum: true, [columns[0].key]: name};
    for (const {key} of columns.filter(column => column.hasTotal))
        totals[key] = rows.some(row => row[key] === null) ? null : d3.sum(rows, row => row[key]);
    return element("tr", columns.map(column =>
        (column.format && !column.hasTotal ? element("td") : tableCell(column, totals))));
}

/** @type {(sort: string) => (a: Row, b: Row) => number} */
const orderOf = sort => {
    const key = sort.replace(/^-/, ""), direction = key === sort ? 1 : -1;
    return (a, b) => direction * (Number(a[key] > b[key]) - Number(a[key] < b[key]));
};

/**
 * @param {string} id The start of its keys in the view.
 * @param {(Column | false)[]} wanted
 * @param {Row[]} rows
 * @param {TableOptions} options
 */
function table(id, wanted, rows, {sort: usualSort, pageSize = 15, sums = [], total}) {
    const columns = wanted.filter(column => column !== false);
    const asked = stateOf(`${id}.sort`);
    const sort = columns.some(({key}) => asked === key || asked === `-${key}`) ? asked : usualSort;
    const sorted = [...rows].sort(orderOf(usualSort)).sort(orderOf(sort));
    const limit = Math.max(pageSize, parseInt(stateOf(`${id}.rows`)) || 0), hidden = rows.length - limit;
    const largest = columns.map(({key, hasBar}) => (hasBar ? d3.max(rows, row => Math.abs(row[key])) : 0));
    const line = (/** @type {Row} */ row) =>
        element(row.isSum ? "tr.sum" : "tr", columns.map((column, at) => tableCell(column, row, largest[at])));
    const showMore = () => changeView({[`${id}.rows`]: limit * 5}, false);
    return element("div.table",
        element("table",
            element("thead", element("tr", columns.map(column => tableHeading(id, column, sort)))),
            element("tbody", sorted.slice(0, limit).map(line), sums.map(row => line({...row, isSum: true}))),
            total && element("tfoot", totalsRow(columns, [...rows, ...sums], total))),
        hidden > 0 && element("button.more", {onclick: showMore, "data-key": `${id} more`}, `Show more (${count(hidden)} left)`));
}

/**
 * A table that is too wide wraps its texts. If that is not enough, each row's figures get lines of
 * their own, so that none is cut.
 * @param {HTMLElement} host
 */
function fitTables(host) {
    for (const box of host.querySelectorAll(".table"))
        for (const cure of ["wrapped", "stacked"]) box.classList.toggle(cure, box.scrollWidth > box.clientWidth);
}
