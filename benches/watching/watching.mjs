// What watching.c measures, for Node.js's recursive fs.watch. It runs in that program's folder.
import fs from "node:fs";
import { setImmediate as turn } from "node:timers/promises";

const folders = Number(process.env.FOLDERS);
let events = 0;

function milliseconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function watch(path) {
  return fs.watch(path, { recursive: true }, () => events++);
}

async function move(from, to, wanted) {
  const began = milliseconds();
  let stall = 0;
  events = 0;
  fs.renameSync(from, to);
  // Two turns at the least, so that handles which were closed are gone.
  for (let turns = 0; events < wanted || turns < 2; turns++) {
    const before = milliseconds();
    await turn();
    stall = Math.max(stall, milliseconds() - before);
  }
  return `${(milliseconds() - began).toFixed()} ms (stall ${stall.toFixed()} ms)`;
}

const memory = process.memoryUsage.rss();
let began = milliseconds();
let watcher = watch("tree");
const start = milliseconds() - began;
const grown = (process.memoryUsage.rss() - memory) / 2 ** 20;
began = milliseconds();
watcher.close();
await turn();
await turn();
const stop = milliseconds() - began;

watcher = watch("empty");
const moveIn = await move("tree", "empty/tree", folders);
const moveOut = await move("empty/tree", "tree", 1);
watcher.close();
console.log(
  `Node.js ${String(folders).padStart(7)} folders: start ${start.toFixed()} ms, ` +
    `${grown.toFixed(1)} MiB, stop ${stop.toFixed()} ms, move in ${moveIn}, move out ${moveOut}`,
);
