// The summary of the chosen samples, and the table of their functions.

function drawSummary() {
  const byKind = new Map(kinds.map(kind => [kind, 0])), sampledDoubts = new Map(), all = sums.totalSamples[0];
  let unnamed = 0, guessed = 0;
  data.frames.forEach((frame, i) => {
    const fn = data.functions[frame.fn];
    addTo(byKind, kindOf(fn), sums.frameSelf[i]);
    for (const doubt of frame.doubts) addTo(sampledDoubts, doubt, sums.frameSelf[i]);
    if (fn.kind === 'unnamed') unnamed += sums.frameSamples[i];
    else if (hasDoubt(frame, 'name')) guessed += sums.frameSamples[i];
  });
  const event = data.events[choice.event], named = all - unnamed;
  $('headline').replaceChildren(el('b', '', plural(all, 'sample')), event?.name ? ` of ${event.name}` : '', all === 0 ? '' :
    `: ${count(named)} named (${percent(named, all)}), ${count(unnamed)} unnamed. Names: ${count(named - guessed)} sure, ${count(guessed)} guessed.`,
    event?.weighted ? ` The periods differ, so all shares are by weight: ${amount(sums.all)}.` : '');

  const present = kinds.filter(kind => byKind.get(kind) > 0);
  $('split').replaceChildren(...present.map(kind => {
    const part = el('span');
    Object.assign(part.style, {flexGrow: 1000 * byKind.get(kind) / sums.all, background: colours[kind.name]});
    return part;
  }));
  // A folded frame's name is not shown, but the step that found it still counts.
  const doubtsOf = (frame, folded) => frame.doubts.filter(doubt => !folded || doubt.kind === 'caller').map(doubt => doubt.index);
  const inStack = data.doubts.length > 0 ? totalsBy(data.doubts.length, doubtsOf) : [];
  const doubts = data.doubts.filter(doubt => inStack[doubt.index] > 0).sort((a, b) => inStack[b.index] - inStack[a.index]);
  $('legend').replaceChildren(
    ...present.map(kind => el('li', '', kindSwatch(kind), `${kind.label}${kind.tag} `, el('b', '', percent(byKind.get(kind), sums.all)))),
    ...['name', 'caller', 'incomplete'].filter(kind => doubts.some(doubt => doubt.kind === kind))
      .map(kind => el('li', '', doubtSwatch(kind), doubtTitles[kind].toLowerCase() + (kind === 'name' ? ' ?' : ''))));
  drawDoubts(doubts, inStack, sampledDoubts);
}

function drawDoubts(doubts, inStack, sampled) {
  const words = [...new Set(doubts.map(doubt => doubt.word))];
  $('doubts').hidden = data.doubts.length === 0; // and not by the choice, or the timeline would jump
  $('doubts').firstChild.replaceChildren(el('b', '', 'Doubts and remedies: '), (words.slice(0, 6).join(', ') || 'none') + (words.length > 6 ? ', …' : ''));
  $('doubts').lastChild.replaceChildren(
    el('thead', '', el('tr', '', el('th', '', 'Doubt'), el('th', 'number', 'Sampled'), el('th', 'number', 'In the stack'), el('th', '', 'Remedy'))),
    el('tbody', '', ...doubts.slice(0, 100).map(doubt => el('tr', '',
      el('td', 'word', doubtSwatch(doubt.kind), `${doubtTitles[doubt.kind]}: ${doubt.word}`),
      el('td', 'number', sampled.get(doubt) > 0 && percent(sampled.get(doubt), sums.all)),
      el('td', 'number', percent(inStack[doubt.index], sums.all)),
      el('td', '', remedyOf(doubt))))));
}

function drawNotes() {
  $('notes').hidden = data.notes.length === 0;
  $('notes').open = data.notes.join('').length < 400;
  $('notes').firstChild.append(el('b', '', plural(data.notes.length, 'note')));
  for (const note of data.notes) $('notes').lastChild.append(el('li', '', note));
}

const table = {byTotal: false, rows: 100};

function drawTable() {
  const total = totalsBy(data.functions.length, (frame, folded) => folded ? [] : [frame.fn]);
  const self = new Float64Array(total.length), guessed = new Uint8Array(total.length);
  data.frames.forEach((frame, i) => {
    self[frame.fn] += sums.frameSelf[i];
    guessed[frame.fn] ||= sums.frameSelf[i] > 0 && hasDoubt(frame, 'name');
  });
  const [first, second] = table.byTotal ? [total, self] : [self, total];
  const rows = [...data.functions.keys()].filter(i => total[i] > 0 && (!choice.search || data.functions[i].matches))
    .sort((a, b) => first[b] - first[a] || second[b] - second[a]);
  const event = data.events[choice.event], figure = event?.weighted && event.unit === 'nanoseconds' ? duration : count;
  $('table').tBodies[0].replaceChildren(...rows.slice(0, table.rows).map(i => {
    const fn = data.functions[i], name = el('button', 'name', (fn.label ?? fn.name) + (guessed[i] ? ' ?' : '') + kindOf(fn).tag);
    name.title = [fn.name, fn.place].join('\n').trim();
    name.onclick = () => showFunction(fn, self[i] > 0);
    return el('tr', '', ...[self[i], total[i]].flatMap(n => [el('td', 'number', figure(n)), el('td', 'number', percent(n, sums.all))]),
      el('td', '', name), el('td', '', kindSwatch(kindOf(fn)), [fn.module && baseName(fn.module), fn.place && baseName(fn.place)].filter(text => text).join(' · ')));
  }));
  $('more-rows').hidden = rows.length <= table.rows;
  $('more-rows').textContent = `Show more of the ${count(rows.length)} functions`;
  $('by-self').parentNode.ariaSort = table.byTotal ? null : 'descending';
  $('by-total').parentNode.ariaSort = table.byTotal ? 'descending' : null;
}

// showFunction shows the callers of a function that was sampled, and finds any other in the flame graph.
function showFunction(fn, sampled) {
  if (!sampled) search($('search').value = fn.name);
  showView(sampled ? 'bottom-up' : 'top-down', sampled ? [fn] : []);
  $('flame').focus();
}

function setUpTable() {
  for (const [id, change] of [['by-self', () => ({byTotal: false})], ['by-total', () => ({byTotal: true})], ['more-rows', () => ({rows: table.rows + 400})]]) {
    $(id).onclick = () => {
      Object.assign(table, change());
      drawTable();
    };
  }
}
