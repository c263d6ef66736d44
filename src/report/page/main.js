// Puts the page together, and keeps the URL's section and the scrolling in step.

/** @type {[id: string, link: string, title: string, fill: (section: HTMLElement) => void][]} */
const sectionList = [
    ["verdict", "Verdict", "Verdict", verdictView],
    ["timeline", "Timeline", "Timeline", timelineView],
    ["memory", "Memory", "Memory by part", memoryView],
    ["leaks", "Suspects", "Leak suspects", leaksView],
    ["retained", "Retained", "Retained size", retainedView],
    ["classes", "Classes", "Classes", classesView],
    ["diff", "Diff", "Diff", diffView],
    ["allocations", "Allocations", "Allocations", allocationsView],
    ["async", "Async", "Async calls", asyncView],
    ["recording", "Recording", "Recording", recordingView],
];
const sections = sectionList.map(([id, , title]) => element("section", {id, tabindex: -1}, element("h2", title)));
const currentSection = () => sections.find(({id}) => id === stateOf("section")) ?? sections[0];

function scrollToSection() {
    if (currentSection() === sections[0]) scrollTo(0, 0);
    else currentSection().scrollIntoView();
}

/** @param {string} id */
function goToSection(id) {
    changeView({section: id});
    scrollToSection();
    currentSection().focus({preventScroll: true});
}

const sectionLinks = sectionList.map(([id, text]) => element("a", linkTo({section: id}, () => goToSection(id)), text));
const navigationBar = element("nav", element("b", "heapdb"), sectionLinks);
const mainPart = element("main", pageHeader(), sections);

/** The section stays while it reaches into the upper part of the window, or is wholly in sight. */
function noteScrolling() {
    const edge = innerHeight / 3, {top, bottom} = currentSection().getBoundingClientRect();
    if (top < 2 * edge ? bottom > edge / 2 : bottom <= innerHeight) return;
    const seen = sections.find(section => section.getBoundingClientRect().bottom > edge);
    if (seen) changeView({section: seen.id}, false);
}

function followUrl() {
    const before = currentSection();
    adoptUrl();
    if (currentSection() !== before) scrollToSection();
}

document.title = `${programName} \u2013 heapdb`;
document.body.append(navigationBar, mainPart, pageFooter());
sectionList.forEach(([, , , fill], at) => fill(sections[at]));
follow("section", () => sectionLinks.forEach((link, at) =>
    link.setAttribute("aria-current", String(sections[at] === currentSection()))));
scrollToSection();
addClassPanel();

let drawnWidth = innerWidth;
addEventListener("resize", () => {
    if (drawnWidth !== innerWidth) followView(true);
    drawnWidth = innerWidth;
});
addEventListener("scroll", noteScrolling);
addEventListener("popstate", followUrl);
