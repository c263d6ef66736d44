// What each holder keeps alive: an icicle of the rows of `heapdb retained`.

const hasGarbage = data.retained && !data.retained.snapshot.afterGc && data.retained.frames[0][4] < data.retained.snapshot.bytes;
const retainedFrames = readFrames(data.retained?.frames ?? [], hasGarbage ? "Heap without garbage" : "Whole heap");

/** @type {(bytes: number) => number} */
const retainedShare = bytes => Math.min(1, bytes / (data.retained?.whole || 1));

/** @type {TreeLook} */
const retainedLook = {
    section: "retained",
    levels: 8,
    edge: "top",
    smallOnes: frame => (frame.parent ? "smaller part" : "smaller holder"),
    colour(frame) {
        const hues = [214, 158, 38, 268, 188, 340, 88, 16], [top, holder] = framesDownTo(frame);
        return `hsl(${hues[top.children.indexOf(holder) % hues.length]} 68% ${frame.isClass ? 80 + (hashOf(frame.name) % 8) : 74}%)`;
    },
    describe: frame => `${frame.field && `${frame.field}: `}${frame.name}\n${size(frame.bytes)}, ${percent(retainedShare(frame.bytes))} of all`
        + (frame.isClass ? `\n${plural(frame.count, "object")}, own size ${size(frame.own)}` : ""),
};

/**
 * Letting go of such a holder would not free all that stands under it.
 * @type {(holder: Frame) => boolean}
 */
const hasSharedPart = holder => holder.children.some(frame => frame.field);

/** @param {Frame} focus */
function retainedTable(focus) {
    const [name, zoom] = frameColumns("retained", focus.parent ? "Class" : "Holder");
    const rest = smallOnes(retainedLook, focus, focus.children);
    const withShare = (/** @type {Row} */ row) => ({...row, share: retainedShare(row.bytes)});
    return table("retained", [
        name,
        focus.children.some(frame => frame.field) && {key: "field", heading: "Held by", style: "text"},
        !focus.parent && focus.children.some(hasSharedPart)
            && {key: "sharing", heading: "", style: "text", cell: row => hasSharedPart(row.frame) && "partly shared with other roots"},
        focus.depth > 0 && figureColumn("count", "Objects", count),
        summedColumn("bytes", "Retained", size, {hasBar: true}),
        figureColumn("share", "Share", percent),
        focus.depth > 0 && zoom,
    ], focus.children.map(frame => withShare({...frame, frame})), {
        sort: "-bytes",
        pageSize: 8,
        sums: [rest, {name: "(own size)", bytes: focus.own}].filter(row => row.bytes > 0).map(withShare),
        total: "Total",
    });
}

/** @param {HTMLElement} section */
function retainedView(section) {
    if (!data.retained) return section.append(note("Retained sizes need a full snapshot: ", command("collect", "--full"), "."));
    const {snapshot, reached, conservative, unreached, unreachedIs, frozen} = data.retained;
    section.append(...nodesOf([
        note(`In ${snapshotName(snapshot)}, roots reach ${size(reached)}.`,
            conservative > 0 && ` Of that, ${size(conservative)} hangs only on stack words that may be stale.`,
            unreached > 0 && ` Another ${size(unreached)} is ${unreachedIs}.`,
            frozen > 0 && ` Frozen objects, which need no root, take ${size(frozen)}.`),
        note("Under each frame is what it keeps alive; a gap there is its own size. What several roots share stands under one of them. ",
            "Click a frame to zoom, or a class's name to open it."),
        heapWarnings(snapshot),
    ]));
    addLivePart(section, "retained", width => {
        const focus = zoomedFrame(retainedFrames, "retained");
        return [
            crumbs("retained", focus),
            focus.bytes > 0 && frameChart(retainedLook, focus, width),
            retainedTable(focus),
            focus.children.length < focus.childCount && noRoomFor("the smallest rows, which are summed up",
                "retained", operandOf(snapshot), ...(focus.isClass ? ["--class", focus.name] : []), "--top", 0),
        ];
    });
}
