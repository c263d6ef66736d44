// Which process the page is of.

const metadata = new Map(data.about.metadata);
const programName = metadata.get("command_line") || files[0];

function pageHeader() {
    const {total} = data.timeline;
    const facts = [
        data.about.pid && `PID ${data.about.pid}`,
        ["runtime.flavor", "runtime.version"].map(key => metadata.get(key)).join(" ").trim(),
        utc(startTime),
        plural(total, "snapshot") + (total > 1 ? ` over ${duration(timeSpan)}` : ""),
    ];
    return element("header", element("h1", programName), note(facts.filter(Boolean).join(" \u00b7 ")));
}

/** @param {HTMLElement} section */
function recordingView(section) {
    const {metadataLeftOut} = data.about;
    section.append(...nodesOf([
        element("dl", [["file", files.join(", ")], ...metadata].map(([key, value]) => [element("dt", key), element("dd", value)])),
        metadataLeftOut > 0 && noRoomFor(plural(metadataLeftOut, "more key"), "info", files[files.length - 1]),
    ]));
}

function pageFooter() {
    const licence = document.getElementById("d3-licence");
    licence?.removeAttribute("hidden");
    return element("footer", `Made by heapdb ${data.about.version}.`,
        element("details", element("summary", "Charts are drawn with d3, under these licences"), licence));
}
