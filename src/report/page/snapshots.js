// Naming and choosing snapshots, and reading their classes' figures.

const classTables = data.classes.tables;
const files = [...new Set(data.about.files)], hasOneFile = files.length === 1;
const startTime = data.timeline.points[0][0];
const timeSpan = data.timeline.points[data.timeline.points.length - 1][0] - startTime;
/** For a command that reads the whole series. */
const seriesOperands = [...files, ...(data.about.needsPid && data.about.pid ? ["--pid", String(data.about.pid)] : [])];

/** @type {(snapshot: {file: Shared, id: number}) => string} */
const operandOf = snapshot => `${textAt(snapshot.file)}@${snapshot.id}`;

/** @type {(snapshot: {file: Shared, id: number, label?: string}) => string} */
const snapshotName = snapshot =>
    (hasOneFile ? `@${snapshot.id}` : operandOf(snapshot)) + (snapshot.label ? ` (${snapshot.label})` : "");

/**
 * In the URL a snapshot is its id; but the ids of several files may be the same.
 * @type {(snapshot: {id: number, place: number}) => string}
 */
const snapshotKey = ({id, place}) => String(hasOneFile ? id : place + 1);

/** @type {(key: string, label: string, fallback: number) => ReturnType<typeof picker>} */
const tablePicker = (key, label, fallback) => picker(key, label, classTables.map(({snapshot}) =>
    ({value: snapshotKey(snapshot), text: `${duration(snapshot.time - startTime)}: ${snapshotName(snapshot)}`})), fallback);

/** @param {number[]} change A row of `ClassTable.changes`. */
function figuresOf([, count = 0, bytes = 0, garbageCount = 0, garbageBytes = 0, freedCount = 0, freedBytes = 0]) {
    return {count, bytes, garbageBytes, freedCount, freedBytes,
        reachableCount: count - garbageCount, reachableBytes: bytes - garbageBytes};
}

/**
 * The classes of one table that have any figure. The one that is `isOthers` sums up those that
 * the page has no room for.
 * @param {number} tableIndex
 */
function classRows(tableIndex) {
    const latest = new Map(classTables.slice(0, tableIndex + 1).flatMap(({changes}) =>
        changes.map(change => [change[0], change])));
    return [...latest].filter(([, change]) => change.length > 1).map(([row, change]) => {
        const [name, module, context, match] = data.classes.names[row];
        return {name: row ? textAt(name) : "(other classes)", module: textAt(module), context: textAt(context),
            match, isOthers: !row, ...figuresOf(change)};
    });
}

/**
 * All classes of that name together, in each table; null if the page has no row for them.
 * @param {string} name
 */
function classHistory(name) {
    const rows = new Set([...data.classes.names.keys()].filter(row => row && textAt(data.classes.names[row][0]) === name));
    /** @type {Map<number, number[]>} */
    const latest = new Map();
    return !rows.size ? null : classTables.map(({snapshot, knowsGarbage, changes}) => {
        for (const change of changes) if (rows.has(change[0])) latest.set(change[0], change);
        const figures = figuresOf(d3.range(7).map(at => d3.sum([...latest.values()], change => change[at])));
        return {...figures, snapshot, time: snapshot.time - startTime,
            reachableBytes: knowsGarbage ? figures.reachableBytes : null};
    });
}

/** @type {(snapshots: Snapshot[], ifSampled: string) => Content} */
const warningsOf = (snapshots, ifSampled) => [
    [...new Set(snapshots.map(snapshot => textAt(snapshot.note)))].map(text => text && warning(`Note: ${text}.`)),
    snapshots.some(snapshot => snapshot.isEstimate) && warning(ifSampled),
];

/**
 * For the figures of classes.
 * @type {(...snapshots: Snapshot[]) => Content}
 */
const censusWarnings = (...snapshots) => warningsOf(snapshots, "These figures are estimates, scaled up from a sample of the objects.");

/**
 * For what comes from the stored objects, which is not scaled up.
 * @type {(snapshot: Snapshot) => Content}
 */
const heapWarnings = snapshot =>
    warningsOf([snapshot], `${snapshotName(snapshot)} holds a sample of the heap: these figures count only that.`);

/** @type {(shown: number, total: number, ...words: string[]) => Content} */
const thinningNote = (shown, total, ...words) =>
    shown < total && noRoomFor(`${count(total - shown)} of the ${plural(total, "snapshot")}`, ...words);
