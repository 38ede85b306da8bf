// What the reader has chosen, and what follows from it. The files in this folder
// are joined into one script, so each sees the others' names.

let data; // see data.js
let shown, sums; // see profile.js

const choice = {
  event: 0, group: null, from: 0, until: 0,
  tracks: null, // a mark for each track of the group
  foldInlined: false, foldInterpreter: false,
  view: 'top-down',
  search: null,
};

const views = {
  'top-down': {panel: 'flame-view', draw: drawFlame},
  'bottom-up': {panel: 'flame-view', draw: drawFlame},
  'functions': {panel: 'table-view', draw: drawTable},
  'jit': {panel: 'code-view', draw: drawCode},
};

// choose changes which samples are summed.
function choose(change) {
  Object.assign(choice, change);
  if (choice.from > choice.until) [choice.from, choice.until] = [choice.until, choice.from];
  choice.tracks = new Uint8Array(data.tracks.length);
  for (const track of choice.group.tracks) choice.tracks[track] = 1;
  sums = sumChosen();
  flame.root = null;
  $('thread').value = timeline.groups.indexOf(choice.group);
  $('from').value = seconds(choice.from, choice.until - choice.from);
  $('until').value = seconds(choice.until, choice.until - choice.from);
  $('everything').disabled = choice.group === timeline.groups[0] && choice.from === 0 && choice.until === data.span;
  drawMatched();
  draw();
}

function chooseEvent(event) {
  choice.event = event;
  groupTracks();
  choose({group: timeline.groups[0]});
}

function search(query) {
  choice.search = searchFor(query);
  drawMatched();
  views[choice.view].draw();
}

function drawMatched() {
  const value = matchedValue();
  $('matched').textContent = choice.search ? `Matched: ${amount(value)} (${percent(value, sums.all)})` : '';
}

function showView(name, zoomPath = []) {
  choice.view = name;
  Object.assign(flame, {root: null, zoomPath});
  for (const [id, {panel}] of Object.entries(views)) {
    $(id).ariaSelected = id === name;
    $(id).tabIndex = id === name ? 0 : -1;
    $(panel).hidden = panel !== views[name].panel;
  }
  hideTip();
  if (sums) views[name].draw();
}

function draw() {
  drawSummary();
  drawTimeline();
  views[choice.view].draw();
}

function setUpViews() {
  const tabs = [...$('tabs').children].filter(tab => !tab.hidden);
  for (const tab of tabs) tab.onclick = () => showView(tab.id);
  const step = by => () => {
    const tab = tabs.at((tabs.indexOf($(choice.view)) + by) % tabs.length);
    showView(tab.id);
    tab.focus();
  };
  onKeys($('tabs'), {ArrowLeft: step(-1), ArrowRight: step(1)});
  $('search').oninput = () => search($('search').value);
  document.onkeydown = event => {
    if (event.key !== '/' || event.target.matches('input[type=search], select')) return;
    event.preventDefault();
    $('search').select();
  };
  for (const id of ['flame', 'code']) $(id).onpointerleave = event => event.pointerType === 'touch' || hideTip();
}

function setUpFolds() {
  for (const [id, fold, mark] of [['fold-inlined', 'foldInlined', 'inlined'], ['fold-interpreter', 'foldInterpreter', 'interpreter']]) {
    $(id).parentNode.hidden = !data.frames.some(frame => frame[mark]);
    $(id).checked = choice[fold] = data[fold];
    $(id).onchange = () => {
      choice[fold] = $(id).checked;
      shown = shownNodes();
      timeline.rows[0].bins = null;
      choose({});
    };
  }
  shown = shownNodes();
}

async function main() {
  data = await load();
  data.doubts.forEach((doubt, index) => doubt.index = index);
  Object.assign(choice, wholeTime());
  document.querySelector('main').hidden = false;
  readTheme();
  for (const setUp of [drawNotes, setUpFolds, setUpTimeline, setUpFlame, setUpTable, setUpCode, setUpViews]) setUp();
  showView(choice.view);
  chooseEvent(0);
  onresize = draw;
  matchMedia('(prefers-color-scheme: dark)').onchange = () => {
    readTheme();
    draw();
  };
  document.body.dataset.state = 'ready';
}

// This waits for the declarations in the files that follow.
queueMicrotask(() => main().catch(error => {
  $('headline').textContent = `The page could not be read: ${error.message}. It may be cut short, or the browser older than 2023.`;
  document.body.dataset.state = 'failed';
}));
