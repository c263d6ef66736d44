// What grows, and the path that holds it.

function holderLines(suspect) {
    const path = suspect.holder ? [suspect.holder, ...suspect.steps] : [];
    return [
        element("p", code(suspect.name), ` ${data.leaks.verdict}`, suspect.field ? [", held by ", code(suspect.field)] : null),
        element("ol.path", path.map((step, depth) => element("li", {style: `--depth: ${Math.min(depth, 12)}`}, step))),
        ...suspect.birthplace.map(line => element("p", line)),
    ];
}

// Growth that is not objects has a headline in place of a holder.
function suspectCard(suspect) {
    const most = Math.max(...suspect.figures);
    const format = suspect.areBytes ? size : count;
    return element("div.suspect",
        element("div",
            element("b.grew", signed(format)(suspect.growth)),
            !suspect.headline && element("div.note", signed(number => plural(number, "object"))(suspect.moreObjects)),
            element("div.trend", suspect.figures.map(figure =>
                element("span", {title: format(figure), style: `height: ${percent(figure / most)}`})))),
        element("div",
            suspect.headline ? element("p", suspect.headline) : holderLines(suspect),
            suspect.evidence.length > 0 && note(suspect.evidence.join(" ")),
            Boolean(suspect.advice) && note(suspect.advice)));
}

function mentionLine(mention) {
    return note(`${signed(size)(mention.growth)} in `, code(mention.field), ` is no suspect: ${mention.reason}.`);
}

function growthSplit(leaks) {
    return leaks.split.filter(({growth}) => growth !== null).map(({name, growth}) => `${name} ${signed(size)(growth)}`).join(", ");
}

function leaksView(section) {
    const {leaks} = data;
    if (!leaks) return section.append(note("Finding what grows needs two or more snapshots."));
    if (!leaks.hasEvidence && !leaks.suspects.length) {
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
