// JavaScript in every tier, that calls C++ and is called back by it.
const zlib = require('zlib'), crypto = require('crypto');

function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
function words(n) { return Array.from({length: n}, (_, i) => (i * 2654435761 % 100003).toString(36)); }
function sorted() { return words(3000).sort((a, b) => a < b ? -1 : 1).join(' '); }
function revive() { return JSON.parse(JSON.stringify(words(500)), (key, value) => value); }

while (process.cpuUsage().user < 1e6) {
  fib(24);
  revive();
  const text = sorted().replace(/([a-f]+)\d/g, (match, letters) => letters.toUpperCase());
  crypto.createHash('sha256').update(zlib.deflateSync(text)).digest();
}
