// Runs work_0, work_1, ... in turn, each called only by its own drive_N, with a
// compaction before each. All are compiled first, so all but the first have
// been moved by the time that they run, and dead functions lie between them.
'use strict';
const rounds = 6, ms = Number(process.argv[2] || 25);
const define = (name, body) => new Function(`return function ${name}(f, end) { ${body} }`)();
const pairs = [];
let sink = 0;
for (let n = 0; n < rounds; n++) {
  const work = define(`work_${n}`, `let x = ${n}; for (let i = 0; i < end; i++) x = (x * 31 + i) % 1000003; return x;`);
  const drive = define(`drive_${n}`, 'let x = 0; do x += f(null, 20000); while (Date.now() < end); return x;');
  work(null, 1);
  drive(() => 0, 0);
  pairs.push([drive, work]);
  for (let k = 0; k < 10; k++) sink += define(`dead_${n}_${k}`, `return ${k};`)();
}
for (const [drive, work] of pairs) {
  gc();
  sink += drive(work, Date.now() + ms);
}
