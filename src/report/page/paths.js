// Root paths and the command line's own words, with a link for each class in them.

/**
 * @param {Shared} last
 * @returns {PathLine[]}
 */
function pathLines(last) {
    const lines = [];
    for (let at = last; at; at = lines[0][0]) lines.unshift(/** @type {PathLine} */ (data.shared[at]));
    return lines;
}

/**
 * On the page every step is a click away, so the hints at an option go.
 * @param {PathLine} line
 */
function pathLine([, lead, spelling, rest, name]) {
    const plain = (/** @type {Shared} */ text) => textAt(text).replace("; --full-paths)", ")");
    return [plain(lead), name > 0 && classLink(textAt(name), textAt(spelling)), plain(rest)];
}

/** @type {(last: Shared) => HTMLElement} */
const pathList = last => element("ol.path", pathLines(last).map(line => element("li", pathLine(line))));

/**
 * @param {Spelling[]} spellings Of two that are equal, the first counts.
 * @returns {(text: string) => Contents}
 */
function classLinker(spellings) {
    const names = new Map([...spellings].reverse().map(([spelling, name]) => [textAt(spelling), textAt(name)]));
    const choices = [...names.keys()].filter(Boolean).sort((a, b) => b.length - a.length)
        .map(spelling => spelling.replace(/[^\w ]/g, sign => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`));
    const pattern = new RegExp(`(?<![\\w.<])(${choices.join("|")})(?![\\w<[])`);
    return text => (!choices.length ? [text] : text.split(pattern).map((piece, at) =>
        (at % 2 ? classLink(names.get(piece) ?? piece, piece) : piece)));
}

/**
 * Lines of the terminal. Sentences get the page's font; paths and figures keep their indentation.
 * @param {string[]} lines
 * @param {Spelling[]} spellings
 */
function printedLines(lines, spellings) {
    const withLinks = classLinker(spellings);
    const margin = d3.min(lines.filter(Boolean), line => line.search(/\S/)) ?? 0;
    return lines.filter(Boolean).map(line => {
        const text = line.trimStart(), indent = line.length - text.length - margin;
        return element(/^[A-Z].* .*[.:]$/.test(text) ? "p.sentence" : "p.printed", {style: `--indent: ${indent}ch`},
            text.split(/`(heapdb [^`]*)`/).map((piece, at) => (at % 2 ? element("code.command", piece) : withLinks(piece))));
    });
}
