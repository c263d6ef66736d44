// What html_*.c wrote. A flag is 0 or 1, a time is in milliseconds, and null is "not measured".
"use strict";

/** @typedef {number} Shared An index into `data.shared`, where 0 is null. */
/** @typedef {[before: Shared, lead: Shared, spelling: Shared, rest: Shared, name: Shared]} PathLine */
/** @typedef {[spelling: Shared, name: Shared]} Spelling How some words name a class. */

/**
 * @typedef {object} Snapshot
 * @property {number} place Among the page's snapshots.
 * @property {number} id
 * @property {Shared} file
 * @property {string} label
 * @property {Shared} note
 * @property {number} count
 * @property {number} bytes
 * @property {?number} process
 * @property {?number} pause In nanoseconds.
 * @property {number} time
 * @property {number} afterGc
 * @property {number} hasFreed
 * @property {number} isEstimate
 * @property {number} isImported From a .gcdump.
 * @property {number} hasAllRoots
 */

/**
 * @typedef {object} ClassTable
 * @property {Snapshot} snapshot
 * @property {number} knowsGarbage
 * @property {number[][]} changes The rows that differ from the table before: the row's number,
 *     then the count and bytes of all, of the garbage and of the freed, without zeros at the end.
 */

/**
 * @typedef {object} LeakEntry
 * @property {Shared[]} lines
 * @property {number} areBytes
 * @property {number[]} figures
 * @property {Shared} [fullPath] Its last line.
 * @property {Spelling[]} spellings
 */

/**
 * @typedef {object} Comparison
 * @property {Snapshot} from
 * @property {Snapshot} to
 * @property {Snapshot} first Of those between them that were compared.
 * @property {Snapshot} last
 * @property {number} compared
 * @property {number} isSampled
 * @property {number} span In nanoseconds.
 * @property {{name: string, before: ?number, after: ?number}[]} split
 * @property {LeakEntry[]} entries
 * @property {number} leftOut
 * @property {Shared[]} remarks
 * @property {Spelling[]} spellings Of the remarks.
 */

/**
 * @typedef {[parent: number, name: Shared, field: Shared, isClass: number, bytes: number,
 *     ownBytes: number, count: number, childCount: number]} FrameRow
 * @typedef {[count: number, bytes: number, path: Shared, fullPath: Shared,
 *     birthplace: Shared[]]} PathGroup
 * @typedef {[name: Shared, method: Shared, count: number, bytes: number, samples?: number,
 *     age?: number, line?: Shared]} SiteRow
 * @typedef {{rows: SiteRow[], leftOut: number}} SiteList
 * @typedef {{totals: SiteList, sites: SiteList}} Sites
 */

/**
 * @typedef {object} AsyncStack
 * @property {number} count
 * @property {number} bytes
 * @property {Shared} waitsOn
 * @property {Shared} awaitedClass
 * @property {number} stepCount
 * @property {[text: Shared, name: Shared, count: number][]} steps
 */

/**
 * @typedef {object} PageData
 * @property {(string | PathLine | null)[]} shared
 * @property {{version: string, pid: ?number, needsPid: number, files: string[],
 *     metadata: [string, string][], metadataLeftOut: number,
 *     incomplete: [file: Shared, id: number, note: Shared][], incompleteLeftOut: number}} about
 * @property {{total: number, mayLackLabels: number, points: [time: number, file: Shared, id: number,
 *     heap: ?number, process: ?number, freed: ?number, pause: ?number, afterGc: number, label?: string][]}} timeline
 * @property {{total: number, snapshots: [place: number, time: number, file: Shared, id: number][],
 *     parts: {name: string, meaning: string, bytes: (?number)[]}[]}} memory
 * @property {{names: [name: Shared, module: Shared, context: Shared, match: number][],
 *     summedUp: number, total: number, tables: ClassTable[]}} classes Row 0 sums up the classes
 *     that had no room.
 * @property {?{verdict: Shared[], suspectCount: number, comparison?: Comparison}} leaks
 * @property {?{snapshot: Snapshot, whole: number, reached: number, conservative: number,
 *     unreached: number, unreachedIs: string, frozen: number, frames: FrameRow[]}} retained
 * @property {?{calls: number, bytes: number, total: number, gaps: string[],
 *     stacks: AsyncStack[]}} async Of the snapshot of `retained`.
 * @property {?(Sites & {file: string, recording: number, isEstimate: number, accuracy: string,
 *     losses: Shared[], skews: Shared[], frames: FrameRow[], survivors?: Sites & {snapshot: Snapshot},
 *     methods: {rows: [name: Shared, own: number, bytes: number][], leftOut: number}})} allocations
 * @property {?{classes: [name: Shared, count: number, bytes: number, groups: PathGroup[],
 *     remarks: Shared[]][], leftOut: number}} holders Of the snapshot of `retained`.
 */

/** @type {PageData} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @type {(index?: Shared) => string} */
const textAt = (index = 0) => /** @type {?string} */ (data.shared[index]) ?? "";
