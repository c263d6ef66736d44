// The retained-size icicle and the allocation flame graph, each with a table of what is in focus.

const FRAME_HEIGHT = 22;

function readTree({names, frames, bytes}, topName) {
    const nodes = [{name: topName, bytes, count: 0, depth: 0, children: []}];
    for (let i = 0; i < frames.length; i += 4) {
        const parent = nodes[frames[i]];
        const node = {parent, name: names[frames[i + 1]], bytes: frames[i + 2], count: frames[i + 3],
                      depth: parent.depth + 1, children: []};
        parent.children.push(node);
        nodes.push(node);
    }
    return nodes[0];
}

function pathTo(node) {
    const path = [];
    for (; node; node = node.parent) path.unshift(node);
    return path;
}

function hashOf(text) {
    let hash = 0;
    for (const character of text) hash = (hash * 31 + character.codePointAt(0)) % 9973;
    return hash;
}

// The focus and all below it that is wide enough to see, after the last few frames above it.
function layOut(focus, levels) {
    const top = d3.hierarchy(focus, node => (node.depth - focus.depth < levels ? node.children : null));
    top.each(placed => (placed.value = placed.data.bytes));
    d3.partition()(top.sort((a, b) => b.value - a.value));
    const above = pathTo(focus.parent).slice(-3);
    return [
        ...above.map((node, level) => ({node, level, left: 0, width: 1, isAbove: true})),
        ...top.descendants().filter(({x0, x1}) => x1 - x0 > 0.002).map(({data, depth, x0, x1}) =>
            ({node: data, level: above.length + depth, left: x0, width: x1 - x0})),
    ];
}

// `look` has the tree's `topName`, its `levels`, the `edge` that it grows from, and its wording.
function treeView(section, tree, look) {
    const top = readTree(tree, look.topName);
    const chart = element("div.frames", {onmouseleave: hideTip});
    const crumbs = element("p.crumbs"), table = new Table("bytes", 6);
    const link = (node, text) => element("button.link", {onclick: () => zoom(node)}, text);
    const describe = node => `${node.name}\n${size(node.bytes)}, ${percent(node.bytes / top.bytes)} of all` +
        (node.count ? `\n${plural(node.count, "object")}` : "");

    function frame({node, level, left, width, isAbove}, room) {
        const style = `${look.edge}: ${level * FRAME_HEIGHT}px; left: ${left * 100}%; width: ${width * 100}%; ` +
            `background: ${node.depth && node.name !== "(more)" ? look.colour(node) : "#cfd6e1"}`;
        const fits = node.name.length * 7 + 80 < width * room;
        const name = fits ? node.name : shortName(node.name, look.isClass(node) ? 1 : 2);
        return element(isAbove ? "div.frame.above" : "div.frame",
            {style, onclick: () => zoom(node), onmousemove: event => showTip(event, describe(node))},
            width > 0.025 && `${name} \u00b7 ${size(node.bytes)}`);
    }

    function zoom(focus) {
        hideTip();
        if (hasCharts) {
            const frames = layOut(focus, look.levels);
            chart.style.height = `${(d3.max(frames, ({level}) => level) + 1) * FRAME_HEIGHT}px`;
            const room = section.clientWidth;
            chart.replaceChildren(...frames.map(placed => frame(placed, room)));
        }
        crumbs.replaceChildren(...pathTo(focus).flatMap(node => [" \u203a ", link(node, shortName(node.name, 2))]).slice(1));
        crumbs.hidden = focus === top;
        table.show([
            {key: "name", heading: look.heading, style: "name", cell: row => link(row.node, row.name)},
            {key: "count", heading: "Objects", format: count},
            {key: "bytes", heading: look.sizeHeading, format: size, hasBar: true},
            {key: "part", heading: "Of all", format: percent},
        ], focus.children.map(node =>
            ({node, name: node.name, count: node.count || null, bytes: node.bytes, part: node.bytes / top.bytes})));
    }

    section.append(chart, crumbs, table.element);
    zoom(top);
}

function retainedView(section) {
    if (!data.retained) return section.append(note("Retained sizes need a full snapshot: ", code("heapdb collect --full"), "."));
    const {snapshot} = data.retained;
    const hues = [214, 158, 38, 268, 188, 340, 88, 16];
    const rankOf = holder => holder.parent.children.filter(other => other.bytes > holder.bytes).length;
    section.append(note(`What each holder keeps alive in ${snapshotName(snapshot)}. ` +
        "What several roots share stands under one of them. Click to zoom."));
    if (snapshot.note) section.append(warning(`Note: ${snapshot.note}.`));
    treeView(section, data.retained, {
        topName: "Whole heap", levels: 9, edge: "top", heading: "Held", sizeHeading: "Retained",
        isClass: node => node.depth > 1,
        colour: node => `hsl(${hues[rankOf(pathTo(node)[1]) % hues.length]} 68% ${node.depth > 1 ? 78 + (hashOf(node.name) % 10) : 70}%)`,
    });
}

function allocationsView(section) {
    if (!data.allocations) return section.append(note("Allocations were not recorded. ", code("heapdb record --alloc"), " does that."));
    section.append(note(`Bytes allocated by each call stack, ${data.allocations.isEstimate ? "estimated from samples" : "counted exactly"}. ` +
        "Callers are below, and classes are blue. Click to zoom."));
    if (data.allocations.lost > 0)
        section.append(warning(`${size(data.allocations.lost)} of allocations are missing, as the recording dropped them.`));
    const isClass = node => node.count > 0;
    treeView(section, data.allocations, {
        topName: "All allocations", levels: 64, edge: "bottom", heading: "Method or class", sizeHeading: "Allocated",
        isClass,
        colour: node => (isClass(node) ? "hsl(214 68% 80%)" : `hsl(${14 + (hashOf(node.name) % 34)} 90% 73%)`),
    });
}
