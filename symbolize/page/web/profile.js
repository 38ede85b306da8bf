// Sums the chosen samples over the tree of stacks. Each sum is one pass over the
// samples or the nodes, so a new choice costs milliseconds for a million of them.

// A value is a weight where the event's periods differ, and else a count of samples.
const valuesOf = event => data.events[event]?.weighted ? data.samples.weight : data.samples.count;

// amount gives a value of the chosen event, with its unit.
function amount(value) {
  const event = data.events[choice.event];
  if (!event?.weighted) return plural(value, 'sample');
  return event.unit === 'nanoseconds' ? duration(value) : `${count(value)} ${event.unit && event.unit !== 'count' ? event.unit : event.name}`;
}

// shownNodes returns, for each node, itself or else the caller that it is folded into.
function shownNodes() {
  const {length, frame, parent} = data.tree, shown = new Int32Array(length);
  const folded = Uint8Array.from(data.frames, f => !!(f.inlined && choice.foldInlined || f.interpreter && choice.foldInterpreter));
  for (let n = 1; n < length; n++) shown[n] = folded[frame[n]] ? shown[parent[n]] : n;
  return shown;
}

function sumChosen() {
  const {samples, tree} = data, values = valuesOf(choice.event), {tracks, from, until} = choice;
  const sums = {self: new Float64Array(tree.length), selfSamples: new Float64Array(tree.length)};
  for (let i = 0; i < samples.length; i++) {
    if (!tracks[samples.track[i]] || samples.time[i] < from || samples.time[i] > until) continue;
    const n = shown[samples.node[i]];
    sums.self[n] += values[i];
    sums.selfSamples[n] += samples.count[i];
  }
  sums.total = sums.self.slice();
  sums.totalSamples = sums.selfSamples.slice();
  sums.frameSelf = new Float64Array(data.frames.length);
  sums.frameSamples = new Float64Array(data.frames.length);
  for (let n = tree.length - 1; n > 0; n--) {
    sums.total[tree.parent[n]] += sums.total[n];
    sums.totalSamples[tree.parent[n]] += sums.totalSamples[n];
    sums.frameSelf[tree.frame[n]] += sums.self[n];
    sums.frameSamples[tree.frame[n]] += sums.selfSamples[n];
  }
  sums.all = sums.total[0];
  return sums;
}

// totalsBy sums, for each of a number of keys, the samples that have a frame with
// that key anywhere in their stack, once however often it recurs.
function totalsBy(keys, keysOfFrame) {
  const {length, frame, end} = data.tree, totals = new Float64Array(keys), countedTo = new Int32Array(keys);
  const keysOf = data.frames.map(f => keysOfFrame(f, false)), keysOfFolded = data.frames.map(f => keysOfFrame(f, true));
  for (let n = 1; n < length; n = sums.total[n] ? n + 1 : end[n]) {
    for (const key of (shown[n] === n ? keysOf : keysOfFolded)[frame[n]]) {
      if (n < countedTo[key]) continue;
      totals[key] += sums.total[n];
      countedTo[key] = end[n];
    }
  }
  return totals;
}

// searchFor returns a test of names, or null if there is nothing to look for.
function searchFor(query) {
  if (!query) return null;
  if (/^\/.+\/$/.test(query)) {
    try {
      const pattern = new RegExp(query.slice(1, -1), 'i');
      return name => pattern.test(name);
    } catch {
      // It may be a path, or half typed: look for it as text.
    }
  }
  const lower = query.toLowerCase();
  return name => name.toLowerCase().includes(lower);
}

function matchedValue() {
  for (const fn of data.functions) fn.matches = choice.search?.(fn.name) ?? false;
  return choice.search ? totalsBy(1, (f, folded) => !folded && data.functions[f.fn].matches ? [0] : [])[0] : 0;
}
