// The choice of threads, and a timeline for each, on which dragging picks a stretch.

const binWidth = 3;

const timeline = {
  groups: [], // what can be chosen, as {label, tracks, value}: all, each process with several threads, each thread
  threads: [],
  threadsShown: 6,
  rows: [], // of {group, canvas, button, bins}
};

function threadLabel({name, pid, tid}) {
  return [name, tid || pid].filter(part => part).join(' ') || 'samples';
}

// groupTracks lists the chosen event's threads, the busiest first.
function groupTracks() {
  const {samples} = data, values = valuesOf(choice.event), value = new Float64Array(data.tracks.length);
  for (let i = 0; i < samples.length; i++) value[samples.track[i]] += values[i];
  const tracks = [...data.tracks.keys()].filter(i => data.tracks[i].event === choice.event).sort((a, b) => value[b] - value[a]);
  const group = (label, tracks) => ({label, tracks, value: tracks.reduce((sum, i) => sum + value[i], 0)});
  const byProcess = new Map(tracks.map(i => [data.tracks[i].pid, []]));
  for (const i of tracks) byProcess.get(data.tracks[i].pid).push(i);
  const processes = [...byProcess].filter(([, own]) => own.length > 1 && byProcess.size > 1);
  timeline.threads = tracks.map(i => group(threadLabel(data.tracks[i]), [i]));
  timeline.groups = tracks.length === 1 ? timeline.threads : [
    group(`All ${count(tracks.length)} threads`, tracks),
    ...processes.map(([pid, own]) => group(`Process ${pid}: ${own.length} threads`, own)),
    ...timeline.threads,
  ];
  setOptions($('thread'), timeline.groups.map(group => group.label), 0);
  $('thread').parentNode.hidden = tracks.length < 2;
  layOutTimeline();
}

function layOutTimeline() {
  const [all] = timeline.groups, hidden = timeline.threads.length - timeline.threadsShown;
  timeline.rows = [...new Set([all, ...timeline.threads.slice(0, timeline.threadsShown)])].map(group => {
    const button = el('button', '', el('span', '', group.label), el('span', '', percent(group.value, all.value)));
    const row = {group, button, canvas: el('canvas'), bins: null};
    button.title = group.label;
    button.onclick = () => choose({group: choice.group === group ? all : group});
    row.canvas.setAttribute('aria-hidden', 'true');
    setUpTrack(row);
    return row;
  });
  $('tracks').replaceChildren(...timeline.rows.map(row => el('div', 'track', row.button, row.canvas)));
  $('more').hidden = hidden <= 0;
  $('more').textContent = `${count(hidden)} more…`;
}

// binSamples sums each row's samples by time and by kind of code.
function binSamples(width) {
  const {samples, tree} = data, values = valuesOf(choice.event), rowOf = [];
  // A bin that is shorter than the time between samples would show a comb.
  const length = clamp(Math.floor(Math.min(width / binWidth, samples.length / 8)), 1, 2000);
  for (const row of timeline.rows) {
    row.bins = Array.from({length}, () => new Float64Array(kinds.length));
    row.width = width;
    for (const track of row.group.tracks) (rowOf[track] ??= []).push(row);
  }
  const kindIndex = Uint8Array.from(data.frames, frame => kinds.indexOf(kindOf(data.functions[frame.fn])));
  for (let i = 0; i < samples.length; i++) {
    const rows = rowOf[samples.track[i]];
    if (!rows) continue;
    const bin = Math.min(Math.floor(samples.time[i] / data.span * length), length - 1), kind = kindIndex[tree.frame[shown[samples.node[i]]]];
    for (const row of rows) row.bins[bin][kind] += values[i];
  }
  // The threads share a scale, so that they can be compared.
  for (const row of timeline.rows) row.peak = Math.max(...row.bins.map(sumOf));
  const threadPeak = Math.max(...timeline.rows.slice(1).map(row => row.peak));
  for (const row of timeline.rows.slice(1)) row.peak = threadPeak;
}

const sumOf = values => values.reduce((sum, value) => sum + value, 0);

function drawTimeline({from, until} = choice) {
  const width = $('axis').clientWidth;
  if (!width) return;
  if (!timeline.rows[0].bins || timeline.rows[0].width !== width) binSamples(width);
  const trackHeight = timeline.rows.length > 2 ? 22 : 36;
  const [left, right] = [from, until].map(t => clamp(t / data.span, 0, 1) * width);
  for (const {group, button, canvas, bins, peak} of timeline.rows) {
    const pen = penFor(canvas, trackHeight, width), step = width / bins.length;
    button.ariaPressed = timeline.rows.length > 1 && choice.group === group;
    fill(pen, colours.paper, 0, 0, width, trackHeight);
    pen.globalAlpha = group.tracks.some(track => choice.tracks[track]) ? 1 : 0.3;
    bins.forEach((bin, i) => {
      const sum = sumOf(bin), scale = sum && Math.max(trackHeight * sum / peak, 2) / sum, x = Math.round(i * step);
      let y = trackHeight;
      bin.forEach((value, kind) => value && fillKind(pen, kinds[kind], x, y -= value * scale, Math.round((i + 1) * step) - x, value * scale));
    });
    if (left === 0 && right === width) continue;
    pen.globalAlpha = 0.7;
    fill(pen, colours.paper, 0, 0, left, trackHeight);
    fill(pen, colours.paper, right, 0, width - right, trackHeight);
    pen.globalAlpha = 1;
    for (const x of [left, right]) fill(pen, colours.accent, x - 1, 0, 2, trackHeight);
  }
  drawTimeAxis(penFor($('axis'), 18), 0, data.span, 0, width, 0);
}

function setUpTrack(row) {
  const timeAt = x => clamp(x / row.canvas.clientWidth, 0, 1) * data.span;
  const stretch = (a, b) => ({from: timeAt(Math.min(a.x, b.x)), until: timeAt(Math.max(a.x, b.x))});
  onDrag(row.canvas, {
    move: (a, b) => drawTimeline(stretch(a, b)),
    done: (a, b) => choose(a && a.x !== b.x ? stretch(a, b) : wholeTime()),
    hover({x}, event) {
      const bin = row.bins[Math.min(Math.floor(timeAt(x) / data.span * row.bins.length), row.bins.length - 1)];
      showTip(event.clientX, event.clientY, [
        el('p', 'name', row.group.label), el('p', 'hint', `at ${seconds(timeAt(x), data.span)} s`),
        ...kinds.map((kind, i) => bin[i] > 0 && el('p', '', `${kind.label}: ${amount(bin[i])}`)),
      ]);
    },
  });
  row.canvas.onpointerleave = hideTip;
}

const wholeTime = () => ({from: 0, until: data.span});

function setUpTimeline() {
  for (const id of ['timeline', 'stretch', 'drag-hint']) $(id).hidden = data.span === 0;
  $('selection').hidden = data.span === 0 && data.tracks.length < 2;
  setOptions($('event'), data.events.map(event => event.name), 0);
  $('event').parentNode.hidden = data.events.length < 2;
  $('event').onchange = () => chooseEvent(+$('event').value);
  $('thread').onchange = () => choose({group: timeline.groups[$('thread').value]});
  $('everything').onclick = () => choose({group: timeline.groups[0], ...wholeTime()});
  for (const end of ['from', 'until']) {
    $(end).onchange = () => choose({[end]: $(end).value === '' ? wholeTime()[end] : clamp($(end).valueAsNumber * 1e9, 0, data.span)});
  }
  $('more').onclick = () => {
    timeline.threadsShown += 30;
    layOutTimeline();
    drawTimeline();
  };
}
