// What grows, and the path that holds it.

function suspectCard(suspect) {
    const most = Math.max(...suspect.bytes);
    const path = suspect.holder ? [suspect.holder, ...suspect.steps] : [];
    return element("div.suspect",
        element("div",
            element("b.grew", signed(size)(suspect.growth)),
            element("div.note", signed(number => plural(number, "object"))(suspect.moreObjects)),
            element("div.trend", suspect.bytes.map(bytes =>
                element("span", {title: size(bytes), style: `height: ${percent(bytes / most)}`})))),
        element("div",
            element("p", code(suspect.name), ` ${data.leaks.verdict}`, suspect.field ? [", held by ", code(suspect.field)] : null),
            element("ol.path", path.map((step, depth) => element("li", {style: `--depth: ${Math.min(depth, 12)}`}, step))),
            suspect.birthplace.map(line => element("p", line)),
            Boolean(suspect.advice) && note(suspect.advice)));
}

function mentionLine(mention) {
    return note(`${signed(size)(mention.growth)} in `, code(mention.field), ` is no suspect: ${mention.reason}.`);
}

function growthSplit(leaks) {
    const parts = [["process", "process"], ["objects", "objects"], ["gcFree", "GC free space"], ["native", "native memory"]];
    return parts.filter(([key]) => leaks[key] !== null).map(([key, name]) => `${name} ${signed(size)(leaks[key])}`).join(", ");
}

function leaksView(section) {
    const {leaks} = data;
    if (!leaks) return section.append(note("Finding what grows needs two or more snapshots."));
    if (!leaks.hasEvidence) {
        return section.append(note("No two snapshots tell live objects from garbage. Take them with ",
            code("heapdb collect --full"), "; on Mono, add ", code("--gc"), "."));
    }
    section.append(element("div",
        note(`Over ${plural(leaks.compared, "snapshot")}: ${growthSplit(leaks)}.`,
            !leaks.hasPaths && " Only full snapshots show what holds a class.",
            leaks.undecided > 0 && ` Objects that no known root reaches grew by ${size(leaks.undecided)}: they are garbage, or held by a stack or handle.`),
        Boolean(leaks.isMostlyNative) && warning("The managed heap does not explain the growth of the process."),
        leaks.suspects.length ? leaks.suspects.map(suspectCard) : element("p", "No suspects."),
        leaks.leftOut > 0 && note(code("heapdb leaks"), ` lists ${count(leaks.leftOut)} more.`),
        Boolean(leaks.forecast) && element("p", leaks.forecast),
        leaks.mentions.map(mentionLine)));
}
