// The page itself.

const metadata = new Map(data.about.metadata);

function summaryTiles() {
    if (!classTables.length) return [];
    const first = classTables[0].snapshot, last = classTables[classTables.length - 1].snapshot;
    const about = last.isEstimate ? "~" : "";
    const tile = (name, value) => element("div.tile", name, element("b", value));
    return [
        tile(last.afterGc ? "Heap" : "Heap, with garbage", about + size(last.bytes)),
        tile("Objects", about + count(last.count)),
        first !== last && tile("Since the first snapshot", signed(size)(last.bytes - first.bytes)),
        last.process !== null && tile("Process memory", size(last.process)),
        last.pause !== null && tile("Last pause", pause(last.pause)),
    ];
}

function subtitle() {
    const {total} = data.timeline;
    return [
        data.about.pid && `PID ${data.about.pid}`,
        ["runtime.flavor", "runtime.version"].map(key => metadata.get(key)).join(" ").trim(),
        utc(startTime),
        plural(total, "snapshot") + (total > 1 ? ` over ${duration(points[points.length - 1].time)}` : ""),
    ].filter(Boolean).join(" \u00b7 ");
}

function recordingView(section) {
    section.append(element("div.scroll", element("table", [["file", data.about.file], ...metadata].map(([key, value]) =>
        element("tr", element("td.text", key), element("td.name", value))))));
}

function footer() {
    const licence = document.getElementById("d3-licence");
    if (licence) licence.hidden = false;
    return element("footer", `Made by heapdb ${data.about.version}.`,
        licence && element("details", element("summary", "Charts are drawn with d3, under these licences"), licence));
}

const views = [
    ["timeline", "Timeline", timelineView],
    ["memory", "Memory by part", memoryView],
    ["leaks", "Leak suspects", leaksView],
    ["retained", "Retained size", retainedView],
    ["classes", "Classes", classesView],
    ["diff", "Diff", diffView],
    ["allocations", "Allocations", allocationsView],
    ["recording", "Recording", recordingView],
];

const programName = metadata.get("command_line") || data.about.file;
const main = element("main", element("h1", programName), note(subtitle()), element("div.tiles", summaryTiles()));
document.title = `${programName} \u2013 heapdb`;
document.body.append(
    element("nav", element("b", "heapdb"), views.map(([id, title]) => element("a", {href: `#${id}`}, title))),
    main, footer(), tip);
for (const [id, title, view] of views) view(main.appendChild(element("section", {id}, element("h2", title))));
