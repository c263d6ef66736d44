// What test_page.py measures in a page as it is laid out.
/* exported cutNumbers, faintTexts */

function shownTexts() {
    const walker = document.createTreeWalker(document.querySelector("dialog[open]") ?? document.body, NodeFilter.SHOW_TEXT);
    const texts = [];
    while (walker.nextNode()) {
        const parent = walker.currentNode.parentElement;
        if (walker.currentNode.data.trim() && parent.checkVisibility()) texts.push(walker.currentNode);
    }
    return texts;
}

function* ancestorsOf(text) {
    for (let at = text.parentElement; at; at = at.parentElement) yield at;
}

// Texts with a digit that reach out of the window, their cell, or a box that hides or scrolls them.
// Only a frame's name may give way.
function cutNumbers() {
    const numbers = shownTexts().filter(text => /\d/.test(text.data) && !text.parentElement.closest(".frame span"));
    const cut = numbers.filter(text => {
        const range = document.createRange();
        range.selectNode(text);
        const {left, right} = range.getBoundingClientRect();
        const boxes = [...ancestorsOf(text)].filter(box => box.matches("td, section, html") || getComputedStyle(box).overflowX !== "visible");
        const isBroken = text.parentElement.matches("td[title]") && range.getClientRects().length > 1;
        return isBroken || boxes.map(box => box.getBoundingClientRect()).some(box => left < box.left - 1 || right > box.right + 1);
    });
    return {checked: numbers.length, cut: cut.map(text => text.data)};
}

// As WCAG 2 defines it.
function luminance(colour) {
    const [red, green, blue] = colour.match(/[\d.]+/g).map(part => part / 255)
        .map(part => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

// Text that is see-through counts as faint, whatever its colours.
function faintTexts(least) {
    const texts = shownTexts();
    const faint = texts.filter(text => {
        const styles = [...ancestorsOf(text)].map(box => getComputedStyle(box));
        const ink = text.parentElement instanceof SVGElement && styles[0].fill.startsWith("rgb") ? styles[0].fill : styles[0].color;
        const paper = styles.map(style => style.backgroundColor).find(colour => colour !== "rgba(0, 0, 0, 0)");
        const [dark, light] = [ink, paper].map(luminance).sort((a, b) => a - b);
        return (light + 0.05) / (dark + 0.05) < least || styles.some(style => style.opacity < 1);
    });
    return {checked: texts.length, faint: faint.map(text => text.data)};
}
