// For each line on standard input: compiles a function with a new name, runs it
// until it is optimised, says so, and drops it. Run with --expose-gc and
// --allow-natives-syntax.
'use strict';
function round(name) {
  const f = (0, eval)(`(function ${name}(n) { let x = 1; while (n--) x = (x * 31 + n) | 0; return x })`);
  %PrepareFunctionForOptimization(f);
  f(10);
  %OptimizeFunctionOnNextCall(f);
  f(10);
  const from = process.hrtime.bigint();
  for (const end = Date.now() + 60; Date.now() < end;) f(100000);
  return `${from} ${process.hrtime.bigint()}`;
}
%NeverOptimizeFunction(round);
require('readline').createInterface({input: process.stdin}).on('line', name => {
  gc(); gc({type: 'major', execution: 'sync', flavor: 'last-resort'});
  console.log(round(name));
});
